"""A program with its parameters, as a torch module."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from qtl.backends.batched import batched
from qtl.backends.encoded import Encoded, Inputs
from qtl.backends.fused import Fused
from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary
from qtl.engine.schedule import Flattener, Schedule
from qtl.errors import require
from qtl.graph.ops import Kind
from qtl.graph.program import Program
from qtl.nn.parts import Declared
from qtl.nn.quantizers import Quantizer
from qtl.nn.stack import Stack
from qtl.nn.tracing import Traced
from qtl.nn.words import WordTable


class Dropout(NamedTuple):
    """The shares that training drops."""

    vectors: float = 0.0  # of the numbers in word vectors
    words: float = 0.0  # of whole words, which then read as unknown ones
    head: float = 0.0  # of the sentences' units, the same ones on both sides of a pair


def starting_values(traced: Traced) -> dict[str, Tensor]:
    """Matrices start uniformly within ±1 / √columns."""
    values = {}
    for name, declared in traced.declared.items():
        if isinstance(declared, Declared):
            shape, start, spread = traced.program.vectors[name], declared.start, declared.spread
        else:
            shape = stack = traced.program.stacks[name]  # type: ignore[assignment]
            start, spread = 0, stack.columns**-0.5
        values[name] = torch.full(shape, float(start))
        if spread:
            values[name].uniform_(start - spread, start + spread)
    return values


class Network(nn.Module):
    """Its parameters have the names of the parts' attributes, as in `network.cell.W.weight`."""

    def __init__(
        self,
        program: Program,
        values: Mapping[str, Tensor],
        quantizers: Mapping[str, Quantizer],
        vocabulary: Vocabulary,
        words: WordTable,
    ) -> None:
        super().__init__()
        self.program, self.words, self.dropout = program, words, Dropout()
        self.flatten, self.fused = Flattener(vocabulary), Fused(program)
        self.cell, self.readout, self.head = nn.Module(), nn.Module(), nn.Module()
        self.stacks = {name: Stack(values[name], quantizers[name]) for name in program.stacks}
        vectors = {name: nn.Parameter(values[name]) for name in program.vectors}
        self._homes: dict[str, tuple[nn.Module, str]] = {}
        for name, each in (self.stacks | vectors).items():
            owner, _, attribute = name.rpartition(".")
            self._homes[name] = self.get_submodule(owner), attribute
            setattr(*self._homes[name], each)

    @property
    def vectors(self) -> dict[str, Tensor]:
        """Biases, gains and the like."""
        return {name: getattr(*self._homes[name]) for name in self.program.vectors}

    def plan(self, trees: Sequence[Tree]) -> Schedule:
        """The trees of each example come one after another."""
        require(trees, "there are no trees")
        return Schedule.of(self.flatten(trees), self.program.sentences)

    def forward(
        self,
        trees: Schedule | Sequence[Tree],
        outputs: tuple[str, ...] = ("logits",),
        stacks: dict[str, Encoded] | None = None,
    ) -> dict[str, Tensor]:
        """Any of the program's outputs, and "states": [distinct nodes, states, hidden].

        `trees.node_of` has the row in "states" of each of the trees' own nodes. Batches that
        meet the same weights may share their `stacks`, from `encoded`.
        """
        trees = trees if isinstance(trees, Schedule) else self.plan(trees)
        inputs = self.inputs(trees, stacks or self.encoded())
        if inputs.words.is_cpu and inputs.words.dtype == torch.float32:
            return self.fused(trees, inputs, outputs)
        return batched(self.program, trees, inputs, outputs)

    def encoded(self) -> dict[str, Encoded]:
        return {name: stack.encoded() for name, stack in self.stacks.items()}

    def inputs(self, trees: Schedule, stacks: dict[str, Encoded]) -> Inputs:
        x, dropout = self.words(trees), self.dropout if self.training else Dropout()
        if dropout.vectors:
            x = x * (_kept(x, dropout.vectors) / (1 - dropout.vectors))
        if dropout.words:
            x = x * _kept(x[:, :1], dropout.words)
        mask = x.new_ones(trees.rows(Kind.EXAMPLE).stop, self.program.outputs["sentence"].width)
        if dropout.head:
            mask = _kept(mask, dropout.head) / (1 - dropout.head)
        return Inputs(x, mask, self.vectors, stacks)

    def floats(self) -> dict[str, Tensor]:
        """What training learns, learned levels aside. "vectors" is the table, if that learns."""
        floats = {name: stack.weight for name, stack in self.stacks.items()} | self.vectors
        return floats if self.words.weight is None else floats | {"vectors": self.words.weight}

    def cell_stacks(self) -> dict[str, Stack]:
        return {name: stack for name, stack in self.stacks.items() if name.startswith("cell.")}

    def cell_bits(self) -> int:
        """The study's size of a cell: its weights at their width, biases and LayerNorm at 32."""
        floats = (vector for name, vector in self.vectors.items() if name.startswith("cell."))
        weights = sum(stack.bits * stack.weight.numel() for stack in self.cell_stacks().values())
        return weights + 32 * sum(vector.numel() for vector in floats)


def _kept(like: Tensor, dropped: float) -> Tensor:
    """A mask of 0 and 1. Torch's own dropout draws it several times slower on a CPU."""
    return torch.rand_like(like).ge_(dropped)
