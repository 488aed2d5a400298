"""A `Projection` and its gradients on the CPU, a range of rows at a time."""

import math

import numpy as np
import torch
from torch import Tensor

from qtl.kernels.activations import layer_norm, layer_norm_backward
from qtl.kernels.jit import Floats
from qtl.kernels.matmul import PANEL, cut, cut_transposed, matmul
from qtl.kernels.simd import padded
from qtl.nn.norms import Projection


def empty(*shape: int) -> Floats:
    """An array that starts on a cache line."""
    room = np.empty(4 * math.prod(shape) + 64, np.uint8)
    return np.ndarray(shape, np.float32, room, offset=-room.ctypes.data % 64)


def zeros(*shape: int) -> Floats:
    array = empty(*shape)
    array.view(np.uint8).fill(0)  # a memset
    return array


def pad(tensor: Tensor) -> Floats:
    """The tensor, with zeros after its last axis up to whole vectors."""
    array = zeros(*tensor.shape[:-1], padded(tensor.shape[-1]))
    array[..., : tensor.shape[-1]] = tensor.detach().numpy()
    return array


def _panels(rows: int, columns: int) -> Floats:
    return empty(-(-columns // PANEL), rows, PANEL)


class Product:
    """out[n] = projection(x[n]), for rows that the caller fills in as it goes.

    x may be wider than the matrix. Its rows before `first` count as zero and are never read.
    """

    def __init__(self, projection: Projection, x: Floats, first: int = 0) -> None:
        self.matrix = projection.matrix.detach().contiguous().numpy()
        self.x, self.first, self.eps = x, first, projection.eps
        gates, self.hidden, self.inputs = self.matrix.shape
        self.width = padded(self.hidden)
        self.outputs = gates * self.width
        self.panels = _panels(self.inputs, self.outputs)
        cut_transposed(self.matrix, self.width, self.panels)

        self.affine = None if projection.affine is None else pad(projection.affine)
        self.raw = empty(len(x), gates, self.width)
        self.out = self.raw if self.affine is None else empty(*self.raw.shape)
        self.flat = self.raw.reshape(len(x), self.outputs)
        self.raw[:first] = 0

    def forward(self, start: int, stop: int) -> None:
        matmul(max(start, self.first), stop, self.x, self.panels, self.flat, False)
        if self.affine is not None:
            layer_norm(start, stop, self.raw, self.hidden, self.eps, self.affine, self.out)

    def start_backward(self, d_out: Floats, d_x: Floats | None = None, add: bool = False) -> None:
        """The caller fills in the gradient of `out`. That of x is put in, or added to, `d_x`."""
        self.d_out, self.d_x, self.add = d_out, d_x, add
        self.d_flat = d_out.reshape(self.flat.shape)
        self.d_affine = None if self.affine is None else np.zeros_like(self.affine)
        if d_x is not None:
            self.panels = _panels(self.outputs, self.inputs)
            cut(self.matrix, self.width, self.panels)

    def backward(self, start: int, stop: int) -> None:
        """Pass the gradient of these rows on, once it is complete."""
        if self.affine is not None and self.d_affine is not None:
            layer_norm_backward(
                start, stop, self.raw, self.hidden, self.eps, self.affine, self.d_affine, self.d_out
            )
        if self.d_x is not None:
            matmul(max(start, self.first), stop, self.d_flat, self.panels, self.d_x, self.add)

    def matrix_gradient(self) -> Tensor:
        rows, gradient = len(self.x) - self.first, empty(*self.matrix.shape)
        if rows == 0:
            return torch.zeros(gradient.shape)
        panels = _panels(rows, self.inputs)
        cut(self.x[None, self.first :], rows, panels)
        for gate, out in enumerate(gradient):
            matmul(0, self.hidden, self.d_out[self.first :, gate].T, panels, out, False)
        return torch.from_numpy(gradient)

    def affine_gradient(self) -> Tensor:
        assert self.d_affine is not None
        return torch.from_numpy(self.d_affine[..., : self.hidden])
