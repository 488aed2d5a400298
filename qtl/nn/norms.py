"""Where LayerNorm goes: nowhere, on the quantized matrices, or on their products."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

from qtl.errors import require


class Projection(NamedTuple):
    """x ↦ W x for a stack of gates, or LN(W x) where there is an `affine`."""

    matrix: Tensor  # [gates, hidden, inputs]
    affine: Tensor | None = None  # [gain and shift, gates, hidden]
    eps: float = 0.0

    def __call__(self, x: Tensor) -> Tensor:
        """[rows, inputs] → [gates, rows, hidden]"""
        z = x @ self.matrix.mT
        if self.affine is None:
            return z
        gain, shift = self.affine[:, :, None].unbind()
        return gain * layer_norm(z, z.shape[-1:], eps=self.eps) + shift


class Norm(ABC):
    """A choice on the `layernorm` axis."""

    kind: ClassVar[str]  # its name in a model file
    eps: float

    @abstractmethod
    def start(self, gates: int, hidden: int) -> Tensor | None:
        """The starting gains and shifts of a stack of gates, if it has any."""

    @abstractmethod
    def projection(self, matrix: Tensor, affine: Tensor | None) -> Projection: ...


@dataclass(frozen=True)
class NoNorm(Norm):
    kind = "off"
    eps = 0.0

    def start(self, gates: int, hidden: int) -> None:
        return None

    def projection(self, matrix: Tensor, affine: Tensor | None) -> Projection:
        return Projection(matrix)


@dataclass(frozen=True)
class _LayerNorm(Norm):
    gain: float
    eps: float = 1e-5

    def __post_init__(self) -> None:
        require(self.eps > 0, f"layernorm.eps must be above 0, not {self.eps}")

    def start(self, gates: int, hidden: int) -> Tensor:
        return torch.stack([torch.full((gates, hidden), float(x)) for x in (self.gain, 0)])


@dataclass(frozen=True)
class WeightNorm(_LayerNorm):
    """The study's LayerNorm(W_q): normalise each column, then scale and shift each row."""

    kind = "weights"
    gain: float = 0.05

    def projection(self, matrix: Tensor, affine: Tensor | None) -> Projection:
        assert affine is not None
        gain, shift = affine[..., None]
        unit = layer_norm(matrix.mT, matrix.shape[1:2], eps=self.eps).mT
        return Projection(gain * unit + shift)


@dataclass(frozen=True)
class ActivationNorm(_LayerNorm):
    """LN(W x) + LN(U h) + b for each gate; the cell state is left alone. Hou et al. (2019)."""

    kind = "activations"
    gain: float = 0.3

    def projection(self, matrix: Tensor, affine: Tensor | None) -> Projection:
        return Projection(matrix, affine, self.eps)
