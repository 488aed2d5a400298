"""The study's four quantizers. Their gradient is straight-through: ∂L/∂w = ∂L/∂w_q."""

from torch import Tensor

from qtl.errors import require
from qtl.nn.quantizers.base import MATRIX, ROW, Code, Quantizer, above, at_least, grid, signed


class BinaryConnect(Quantizer):
    """w_q = +1 where w ≥ 0, else −1. Courbariaux, Bengio and David (2015)."""

    bits = 1

    def encode(self, w: Tensor) -> Code:
        return Code(at_least(w, 0), w.new_tensor([-1, 1]))


class BWN(Quantizer):
    """w_q = ±α, with α the row's mean |w|. Rastegari et al. (2016)."""

    bits = 1

    def encode(self, w: Tensor) -> Code:
        alpha = w.abs().mean(ROW, keepdim=True)
        return Code(at_least(w, 0), alpha * w.new_tensor([-1, 1]))


class _Ternary(Quantizer):
    bits = 2
    threshold: float = 0.7

    def __post_init__(self) -> None:
        require(self.threshold >= 0, f"quant.threshold must be 0 or more, not {self.threshold}")


class TernaryConnect(_Ternary):
    """w_q = sign(w) where |w| > Δ, else 0, with Δ = threshold · the matrix's mean |w|.

    Lin et al. (2016), made deterministic as in the study.
    """

    def encode(self, w: Tensor) -> Code:
        size = w.abs()
        kept = above(size, self.threshold * size.mean(MATRIX, keepdim=True))
        return Code(signed(kept, w), grid(-1, 1, w))


class TWN(_Ternary):
    """w_q = α · sign(w) where |w| > Δ, else 0. Li and Liu (2016).

    In each row, Δ = threshold · mean |w|, and α is the mean of the |w| above Δ.
    """

    def encode(self, w: Tensor) -> Code:
        size = w.abs()
        kept = above(size, self.threshold * size.mean(ROW, keepdim=True))
        alpha = size.mul_(kept).sum(ROW, keepdim=True) / kept.sum(ROW, keepdim=True).clamp(min=1)
        return Code(signed(kept, w), alpha * grid(-1, 1, w))
