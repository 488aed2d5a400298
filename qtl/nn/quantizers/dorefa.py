"""The multi-bit weights of DoReFa-Net."""

from torch import Tensor

from qtl.errors import require
from qtl.nn.quantizers.base import MATRIX, Code, Quantizer, grid


class DoReFa(Quantizer):
    """w_q = tanh(w) / max |tanh(w)|, rounded to 2 ** bits even levels from −1 to 1.

    Only the rounding is straight-through. There is no scale. Zhou et al. (2016).
    """

    bits: int = 4

    def __post_init__(self) -> None:
        require(2 <= self.bits <= 8, f"DoReFa takes quant.bits from 2 to 8, not {self.bits}")

    def surrogate(self, w: Tensor) -> Tensor:
        squashed = w.tanh()
        return squashed / squashed.abs().amax(MATRIX, keepdim=True)

    def encode(self, w: Tensor) -> Code:
        top = 2**self.bits - 1
        return Code(((self.surrogate(w) + 1) * (top / 2)).round(), grid(0, top, w) * (2 / top) - 1)
