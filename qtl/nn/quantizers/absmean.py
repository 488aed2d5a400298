"""The ternary weights of BitNet b1.58."""

from torch import Tensor

from qtl.nn.quantizers.base import MATRIX, Code, Quantizer, grid


class AbsMean(Quantizer):
    """w_q = γ · clip(round(w / (γ + ε)), −1, 1), with γ the matrix's mean |w|. Ma et al. (2024).

    The gradient is straight-through.
    """

    bits = 2
    eps: float = 1e-5

    def encode(self, w: Tensor) -> Code:
        gamma = w.abs().mean(MATRIX, keepdim=True)
        return Code(1 + (w / (gamma + self.eps)).round().clamp(-1, 1), gamma * grid(-1, 1, w))
