"""The two Tree-LSTMs of Tai, Socher and Manning (2015).

This is their definition, and what runs on a GPU. All the nodes of one height run together.
On a CPU, `qtl.nn.tuned` computes the same thing faster.
"""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn, sigmoid, tanh

from qtl.data.tree import Shape
from qtl.kernels.schedule import Schedule
from qtl.nn.gates import Gates
from qtl.nn.norms import Norm
from qtl.nn.quantizers import FullPrecision, Quantizer


class Cell(nn.Module, ABC):
    shape: ClassVar[Shape]  # of the trees that it reads
    W: Gates  # reads the words
    bias: nn.Parameter  # [gates, hidden]

    @abstractmethod
    def forward(self, x: Tensor, trees: Schedule) -> Tensor:
        """The vectors of `trees.words` [words, inputs] → the roots' h [trees, hidden]."""

    def stacks(self) -> dict[str, Gates]:
        return {name: child for name, child in self.named_children() if isinstance(child, Gates)}

    def quantized_stacks(self) -> list[Gates]:
        stacks = self.stacks().values()
        return [gates for gates in stacks if not isinstance(gates.quant, FullPrecision)]

    def bits(self) -> int:
        """The study's size of a cell: its weights at their width, biases and LayerNorm at 32."""
        stacks = self.stacks().values()
        floats = [self.bias, *(gates.affine for gates in stacks if gates.affine is not None)]
        weights = sum(gates.quant.bits * gates.weight.numel() for gates in stacks)
        return weights + 32 * sum(tensor.numel() for tensor in floats)


class ChildSum(Cell):
    """Every node has a word x and any number of unordered children k."""

    shape = Shape.DEPENDENCY

    def __init__(self, inputs: int, hidden: int, quant: Quantizer, norm: Norm) -> None:
        super().__init__()
        self.W = Gates(4, hidden, inputs, quant, norm)  # i, o, u, f
        self.U = Gates(3, hidden, hidden, quant, norm)  # i, o, u
        self.U_f = Gates(1, hidden, hidden, quant, norm)
        self.bias = nn.Parameter(torch.zeros(4, hidden))

    def forward(self, x: Tensor, trees: Schedule) -> Tensor:
        W, U, U_f = self.W(), self.U(), self.U_f()
        word, first, children, roots = _indices(trees, x)
        parent = torch.repeat_interleave(first.diff(), output_size=len(children))
        wx = W(x) + self.bias[:, None]
        h, c = (x.new_zeros(len(word), self.bias.shape[1]) for _ in range(2))

        for start, stop in pairwise(trees.heights.tolist()):
            edges = slice(trees.first[start], trees.first[stop])
            k, owner = children[edges], parent[edges] - start
            zeros, wx_here = torch.zeros_like(h[start:stop]), wx[:, word[start:stop]]

            i, o, u = wx_here[:3] + U(zeros.index_add(0, owner, h[k]))
            f = sigmoid(wx_here[3, owner] + U_f(h[k])[0])
            cell = sigmoid(i) * tanh(u) + zeros.index_add(0, owner, f * c[k])
            c[start:stop], h[start:stop] = cell, sigmoid(o) * tanh(cell)
        return h[roots]


class Binary(Cell):
    """Leaves have words; every other node has a left and a right child."""

    shape = Shape.BINARY

    def __init__(self, inputs: int, hidden: int, quant: Quantizer, norm: Norm) -> None:
        super().__init__()
        self.W = Gates(2, hidden, inputs, quant, norm)  # c, o of a leaf
        self.U = Gates(5, hidden, 2 * hidden, quant, norm)  # i, f_L, f_R, o, u
        self.bias = nn.Parameter(torch.zeros(7, hidden))

    def forward(self, x: Tensor, trees: Schedule) -> Tensor:
        W, U = self.W(), self.U()
        word, _, children, roots = _indices(trees, x)
        h, c = (x.new_zeros(len(word), self.bias.shape[1]) for _ in range(2))

        cell, o = W(x) + self.bias[:2, None]  # the leaves come first, one for each word
        c[: len(x)], h[: len(x)] = cell, sigmoid(o) * tanh(cell)

        for start, stop in pairwise(trees.heights[1:].tolist()):
            left, right = children[trees.first[start] : trees.first[stop]].view(-1, 2).T

            i, f_left, f_right, o, u = U(torch.cat([h[left], h[right]], 1)) + self.bias[2:, None]
            cell = sigmoid(i) * tanh(u) + sigmoid(f_left) * c[left] + sigmoid(f_right) * c[right]
            c[start:stop], h[start:stop] = cell, sigmoid(o) * tanh(cell)
        return h[roots]


CELLS: dict[str, type[ChildSum | Binary]] = {"childsum": ChildSum, "binary": Binary}


def _indices(trees: Schedule, like: Tensor) -> list[Tensor]:
    """Copied to the device before the walk, which takes all its bounds from the host's copy."""
    arrays = trees.word, trees.first, trees.children, trees.roots
    return [torch.as_tensor(array, dtype=torch.long, device=like.device) for array in arrays]
