"""The cells on a CPU: one autograd step for a whole batch, with kernels for the work inside it."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qtl.kernels.jit import Floats
from qtl.kernels.rows import add_rows
from qtl.kernels.schedule import Schedule
from qtl.nn.arena import Arena
from qtl.nn.cells import Cell
from qtl.nn.gates import Gates
from qtl.nn.quantizers import FullPrecision
from qtl.nn.stack import Stack
from qtl.nn.walks import WALKS, Walk


def tuned(cell: Cell, x: Tensor, trees: Schedule) -> Tensor:
    """The same as `cell(x, trees)`, for float32 word vectors that need no gradient."""
    flat = [tensor for gates in cell.stacks().values() for tensor in _inputs(gates)]
    roots: Tensor = _Step.apply(cell, x, trees, cell.bias, *flat)  # type: ignore[no-untyped-call]
    return roots


class _Inputs(NamedTuple):
    """Of one stack. Autograd sees only tensors that are arguments, so these come one by one."""

    surrogate: Tensor  # gets the gradient of the quantized weights
    codes: Tensor  # or the weights, in full precision
    levels: Tensor | None
    affine: Tensor | None


def _inputs(gates: Gates) -> _Inputs:
    quant, w = gates.quant, gates.weight
    codes, levels = (w, None) if isinstance(quant, FullPrecision) else quant.encode(w.detach())
    return _Inputs(quant.surrogate(w), codes, levels, gates.affine)


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, cell: Cell, x: Tensor, trees: Schedule, bias: Tensor, *flat: Any
    ) -> Tensor:
        arena, kind = Arena(), WALKS[cell.shape]
        inputs = [_Inputs(*flat[n : n + 4]) for n in range(0, len(flat), 4)]
        stacks = [
            Stack(arena, cell.W.norm, parts, _array(codes), _array(levels), _array(affine))
            for parts, (_, codes, levels, affine) in zip(kind.parts, inputs, strict=True)
        ]
        ctx.walk = walk = kind(arena, trees, x.numpy(), bias.numpy(), stacks)
        ctx.levels = [each.levels for each in inputs]
        walk.up()
        return torch.from_numpy(walk.states[1, trees.roots, : bias.shape[1]])

    @staticmethod
    def backward(ctx: Any, d_roots: Tensor) -> tuple[Tensor | None, ...]:
        walk: Walk = ctx.walk
        del ctx.walk
        arena, hidden = walk.arena, d_roots.shape[1]
        d_states, d_b = arena.zeros(*walk.states.shape), arena.zeros(*walk.b.shape)
        add_rows(arena.padded(d_roots.numpy()), walk.trees.roots, d_states[1])
        all_uses = walk.down(d_states, d_b)

        gradients = [None, None, None, torch.from_numpy(d_b[:, :hidden])]
        for stack, uses, levels in zip(walk.stacks, all_uses, ctx.levels, strict=True):
            wanted = _Inputs(*ctx.needs_input_grad[len(gradients) :][:4])
            d_w = d_levels = d_affine = None
            if wanted.surrogate or wanted.levels or stack.norms_weights:
                d_w = torch.from_numpy(stack.gradient(uses))
                d_levels = _by_level(d_w, stack.matrix, levels) if wanted.levels else None
            if wanted.affine:
                d_affine = torch.from_numpy(stack.d_affine[..., :hidden])
            gradients += d_w, None, d_levels, d_affine
        return tuple(gradients)


def _array(tensor: Tensor | None) -> Any:
    return None if tensor is None else np.ascontiguousarray(tensor.numpy(), np.float32)


def _by_level(d_w: Tensor, codes: Floats, levels: Tensor) -> Tensor:
    """Each level gets the gradient of the weights that have it."""
    sums = levels.new_zeros(*codes.shape[:2], levels.shape[-1])
    return sums.scatter_add_(-1, torch.from_numpy(codes).long(), d_w).sum_to_size(levels.shape)
