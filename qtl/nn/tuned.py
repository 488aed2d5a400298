"""The cells on a CPU: one autograd step for a whole batch, with kernels for the work inside it."""

from abc import ABC, abstractmethod
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor

from qtl.data.tree import Shape
from qtl.kernels import binary, childsum
from qtl.kernels.activations import add_rows
from qtl.kernels.jit import Floats
from qtl.kernels.schedule import Schedule
from qtl.nn.cells import Cell
from qtl.nn.norms import Projection
from qtl.nn.products import Product, empty, pad, zeros


def tuned(cell: Cell, x: Tensor, trees: Schedule) -> Tensor:
    """The same as `cell(x, trees)`, for float32 word vectors that need no gradient."""
    projections = [part for gates in cell.stacks().values() for part in gates()]
    roots: Tensor = _Step.apply(_WALKS[cell.shape], x, trees, cell.bias, *projections)  # type: ignore[no-untyped-call]
    return roots


class _Walk(ABC):
    """Up through the heights of one batch, and back down for the gradients."""

    products: tuple[Product, ...]

    def __init__(self, trees: Schedule, bias: Tensor) -> None:
        self.trees, self.heights = trees, list(pairwise(trees.heights.tolist()))
        self.hidden, self.b = bias.shape[1], pad(bias)
        self.c, self.h = (empty(len(trees.word), self.b.shape[1]) for _ in range(2))

    @abstractmethod
    def up(self, x: Floats, *projections: Projection) -> None:
        """Fill in c and h."""

    @abstractmethod
    def down(self, d_c: Floats, d_h: Floats) -> Floats:
        """Give each product its gradient, and return that of the biases."""


class _ChildSumWalk(_Walk):
    def up(self, x: Floats, *projections: Projection) -> None:
        trees, h, s = self.trees, self.h, empty(*self.h.shape)
        leaves = self.heights[0][1]
        W, U, U_f = self.products = tuple(map(Product, projections, (x, s, h), (0, leaves, 0)))
        W.forward(0, len(x))
        for start, stop in self.heights:
            childsum.sum_children(start, stop, trees, h, s)
            U.forward(start, stop)
            childsum.nodes(start, stop, trees, (W.out, U.out, U_f.out), self.b, self.c, h)
            U_f.forward(start, stop)

    def down(self, d_c: Floats, d_h: Floats) -> Floats:
        (W, U, U_f), trees, d_s = self.products, self.trees, zeros(*d_h.shape)
        outs = W.out, U.out, U_f.out
        d_outs = d_wx, d_us, d_uf = zeros(*W.out.shape), empty(*U.out.shape), zeros(*U_f.out.shape)
        W.start_backward(d_wx)
        U.start_backward(d_us, d_s)
        U_f.start_backward(d_uf, d_h, add=True)
        for start, stop in reversed(self.heights):
            U_f.backward(start, stop)
            childsum.nodes_backward(start, stop, trees, outs, self.b, self.c, d_c, d_h, d_outs)
            U.backward(start, stop)
            childsum.sum_children_backward(start, stop, trees, d_s, d_h)
        d_bias: Floats = d_wx.sum(0)
        W.backward(0, len(W.x))
        return d_bias


class _BinaryWalk(_Walk):
    """The rows of U's product count from the first inner node."""

    def up(self, x: Floats, *projections: Projection) -> None:
        trees, h, leaves = self.trees, self.h, len(x)
        z = empty(len(h) - leaves, 2 * h.shape[1])
        W, U = self.products = tuple(map(Product, projections, (x, z)))
        W.forward(0, leaves)
        binary.leaves(W.out, self.b, self.c, h)
        for start, stop in self.heights[1:]:
            binary.join_children(start, stop, trees, self.hidden, h, z)
            U.forward(start - leaves, stop - leaves)
            binary.nodes(start, stop, trees, U.out, self.b, self.c, h)

    def down(self, d_c: Floats, d_h: Floats) -> Floats:
        (W, U), trees = self.products, self.trees
        leaves, d_z, d_bias = len(W.x), zeros(*U.x.shape), zeros(*self.b.shape)
        d_wx, d_uz = empty(*W.out.shape), empty(*U.out.shape)
        W.start_backward(d_wx)
        U.start_backward(d_uz, d_z)
        for start, stop in reversed(self.heights[1:]):
            binary.nodes_backward(start, stop, trees, U.out, self.b, self.c, d_c, d_h, d_uz, d_bias)
            U.backward(start - leaves, stop - leaves)
            binary.join_children_backward(start, stop, trees, self.hidden, d_z, d_h)
        binary.leaves_backward(W.out, self.b, d_c, d_h, d_wx)
        d_bias[: binary.INNER] = d_wx.sum(0)
        W.backward(0, leaves)
        return d_bias


_WALKS = {Shape.DEPENDENCY: _ChildSumWalk, Shape.BINARY: _BinaryWalk}


class _Step(torch.autograd.Function):
    """Autograd sees only tensors that are arguments, so each `Projection` comes as its parts."""

    @staticmethod
    def forward(
        ctx: Any, kind: type[_Walk], x: Tensor, trees: Schedule, bias: Tensor, *parts: Any
    ) -> Tensor:
        ctx.walk = walk = kind(trees, bias)
        walk.up(x.numpy(), *map(Projection, parts[::3], parts[1::3], parts[2::3]))
        return torch.from_numpy(walk.h[trees.roots, : walk.hidden])

    @staticmethod
    def backward(ctx: Any, d_roots: Tensor) -> tuple[Tensor | None, ...]:
        walk: _Walk = ctx.walk
        del ctx.walk
        d_c, d_h = zeros(2, *walk.h.shape)
        add_rows(pad(d_roots), walk.trees.roots, d_h)
        d_bias = walk.down(d_c, d_h)

        gradients = [None, None, None, torch.from_numpy(d_bias[:, : walk.hidden])]
        for product in walk.products:
            matrix, affine, _ = ctx.needs_input_grad[len(gradients) :][:3]
            gradients.append(product.matrix_gradient() if matrix else None)
            gradients += [product.affine_gradient() if affine else None, None]
        return tuple(gradients)
