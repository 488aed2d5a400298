"""The cells on a CPU: one autograd step for a whole batch, with kernels for the work inside it."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qtl.data.tree import Shape
from qtl.kernels import walks
from qtl.kernels.jit import Floats
from qtl.kernels.rows import add_rows
from qtl.kernels.schedule import NO_NODE, Schedule
from qtl.nn.cells import Cell
from qtl.nn.gates import Gates
from qtl.nn.products import Arena, Stack
from qtl.nn.quantizers import FullPrecision

Uses = list[
    tuple[Floats, Floats]
]  # of each part of a stack: its inputs, and its products' gradient


def tuned(cell: Cell, x: Tensor, trees: Schedule) -> Tensor:
    """The same as `cell(x, trees)`, for float32 word vectors that need no gradient."""
    inputs = [tensor for gates in cell.stacks().values() for tensor in _inputs(gates)]
    roots: Tensor = _Step.apply(cell, x, trees, cell.bias, *inputs)  # type: ignore[no-untyped-call]
    return roots


def _inputs(gates: Gates) -> tuple[Tensor | None, ...]:
    """What takes the weights' gradient, their codes and levels, and LayerNorm's parameters."""
    quant, w = gates.quant, gates.weight
    codes, levels = (w, None) if isinstance(quant, FullPrecision) else quant.encode(w.detach())
    return quant.surrogate(w), codes, levels, gates.affine


class _Walk(ABC):
    """The arrays of one batch, and the kernels that fill them."""

    def __init__(self, arena: Arena, trees: Schedule, x: Floats, bias: Floats, stacks: list[Stack]):
        self.arena, self.trees, self.x, self.stacks = arena, trees, x, stacks
        self.b = arena.padded(bias)
        self.states = arena.empty(3, len(trees.word), self.b.shape[1])  # c, h and one to spare

    @abstractmethod
    def up(self) -> None:
        """Fill in c and h."""

    @abstractmethod
    def down(self, d_states: Floats, d_b: Floats) -> list[Uses]:
        """Pass the gradient on to the biases and to each stack's products."""

    def panels(self, direction: str) -> tuple[Floats, ...]:
        return tuple(getattr(part, direction) for stack in self.stacks for part in stack.parts)


class _ChildSumWalk(_Walk):
    def up(self) -> None:
        for stack in self.stacks:
            stack.lay_out()
        (W, U, U_f), nodes = self.stacks, len(self.trees.word)
        self.products = W.products(len(self.x)), U.products(nodes), U_f.products(nodes)
        walks.childsum_up(
            self.trees, self.x, self.panels("forward"), self.products, self.b, self.states
        )

    def down(self, d_states: Floats, d_b: Floats) -> list[Uses]:
        (W, U, U_f), (c, h, s), trees = self.products, self.states, self.trees
        d = d_wx, d_uf = self.arena.zeros(*W.out.shape), self.arena.zeros(*U_f.out.shape)
        walks.childsum_down(
            trees, self.panels("backward"), self.products, self.b, c, d_states, d, d_b
        )
        leaves, top = trees.heights[1], trees.heights[-2]
        return [[(self.x, d_wx)], [(s[leaves:], U.out[leaves:])], [(h[:top], d_uf[:top])]]


class _BinaryWalk(_Walk):
    def up(self) -> None:
        (W, U), trees, empty = self.stacks, self.trees, self.arena.empty
        nodes, inner = len(trees.word), len(trees.word) - len(self.x)
        W.lay_out()
        U.lay_out(parts=2)
        self.products = W.products(len(self.x)), U.products(inner)
        self.sides = walks.Sides(
            row=np.full((2, nodes), NO_NODE, np.int32),
            child=np.empty((2, inner), np.int32),
            ends=np.empty((2, len(trees.heights) - 1), np.int32),
            x=empty(2, inner, U.width),
            halves=empty(2, inner, U.gates * U.width),
        )
        panels = self.panels("forward")
        walks.binary_up(trees, self.x, panels, self.products, self.b, self.states, self.sides)

    def down(self, d_states: Floats, d_b: Floats) -> list[Uses]:
        panels, c, sides = self.panels("backward"), self.states[0], self.sides
        walks.binary_down(self.trees, panels, self.products, self.b, c, d_states, sides, d_b)
        ends = enumerate(sides.ends[:, -1].tolist())
        halves = [(sides.x[side, :end], sides.halves[side, :end]) for side, end in ends]
        return [[(self.x, self.products[0].out)], halves]


_WALKS = {Shape.DEPENDENCY: _ChildSumWalk, Shape.BINARY: _BinaryWalk}


class _Step(torch.autograd.Function):
    """Autograd sees only tensors that are arguments, so each stack's `_inputs` follow the bias."""

    @staticmethod
    def forward(
        ctx: Any, cell: Cell, x: Tensor, trees: Schedule, bias: Tensor, *inputs: Any
    ) -> Tensor:
        arena, norm = Arena(), cell.W.norm
        stacks = [
            Stack(arena, norm, *map(_array, inputs[n + 1 : n + 4]))
            for n in range(0, len(inputs), 4)
        ]
        ctx.walk = walk = _WALKS[cell.shape](arena, trees, x.numpy(), bias.numpy(), stacks)
        ctx.levels = inputs[2::4]
        walk.up()
        return torch.from_numpy(walk.states[1, trees.roots, : bias.shape[1]])

    @staticmethod
    def backward(ctx: Any, d_roots: Tensor) -> tuple[Tensor | None, ...]:
        walk: _Walk = ctx.walk
        del ctx.walk
        arena, hidden = walk.arena, d_roots.shape[1]
        d_states, d_b = arena.zeros(*walk.states.shape), arena.zeros(*walk.b.shape)
        add_rows(arena.padded(d_roots.numpy()), walk.trees.roots, d_states[1])

        gradients: list[Any] = [None, None, None, torch.from_numpy(d_b[:, :hidden])]
        for stack, uses, levels in zip(
            walk.stacks, walk.down(d_states, d_b), ctx.levels, strict=True
        ):
            weights, _, learned, affine = ctx.needs_input_grad[len(gradients) :][:4]
            needed = weights or learned or stack.norm.kind == "weights"
            d_w = torch.from_numpy(stack.gradient(uses)) if needed else None
            d_levels = _by_level(d_w, stack.matrix, levels) if learned else None
            d_affine = torch.from_numpy(stack.d_affine[..., :hidden]) if affine else None
            gradients += d_w, None, d_levels, d_affine
        return tuple(gradients)


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else np.ascontiguousarray(tensor.numpy(), np.float32)


def _by_level(d_w: Any, codes: Floats, levels: Tensor) -> Tensor:
    """Each level gets the gradient of the weights that have it."""
    sums = levels.new_zeros(*codes.shape[:2], levels.shape[-1])
    return sums.scatter_add_(-1, torch.from_numpy(codes).long(), d_w).sum_to_size(levels.shape)
