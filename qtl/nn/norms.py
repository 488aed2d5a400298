"""Where LayerNorm goes: nowhere, on the quantized matrices, or on their products."""

from typing import ClassVar

from qtl.errors import require
from qtl.graph.values import Value
from qtl.nn.parts import Part


class Norm(Part):
    """A choice on the `layernorm` axis. `forward` is written with the operations of a cell.

    Each gate has a learned gain and shift, which start at the field `gain`, or else 1, and at 0.
    """

    of_weights: ClassVar[bool] = False  # z is then a column of a gate's matrix, not its product

    def forward(self, z: Value, gain: Value, shift: Value) -> Value:
        return z


class NoNorm(Norm):
    pass


class _LayerNorm(Norm):
    gain: float = 1.0
    eps: float = 1e-5

    def __post_init__(self) -> None:
        require(self.eps > 0, f"layernorm.eps must be above 0, not {self.eps}")

    def forward(self, z: Value, gain: Value, shift: Value) -> Value:
        centred = z - z.mean()
        return gain * (centred * (centred.square().mean() + self.eps).rsqrt()) + shift


class WeightNorm(_LayerNorm):
    """The study's LayerNorm(W_q), of each column. It is not Salimans and Kingma's weight norm."""

    of_weights = True
    gain: float = 0.05


class ActivationNorm(_LayerNorm):
    """LN(W x) + LN(U h) + b for each gate; the cell state is left alone. Hou et al. (2019)."""

    gain: float = 0.3
