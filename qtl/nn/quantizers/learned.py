"""Quantizers that learn their levels.

Both learn a scale as start · exp(θ), from θ = 0. Adagrad and Adam move every parameter by about
the learning rate, which is as large as these scales: learned directly, they would change sign.
"""

import math

import torch
from torch import Tensor, nn

from qtl.errors import require
from qtl.nn.quantizers.base import MATRIX, Code, Quantizer, above, grid, signed


class _Scale(nn.Module):
    """A positive learned number for each gate."""

    start: Tensor

    def __init__(self, start: Tensor) -> None:
        super().__init__()
        self.register_buffer("start", start)
        self.theta = nn.Parameter(torch.zeros_like(start))

    def forward(self) -> Tensor:
        return self.start * self.theta.exp()


class TTQ(Quantizer):
    """Trained ternary: w_q = p where w > Δ, −n where w < −Δ, else 0. Zhu et al. (2017).

    In each matrix, Δ = threshold · max |w|, and p and n are learned, from the mean |w|.
    The gradient of w is that of w_q, times p, n or 1 in the same three cases.
    """

    bits = 2
    threshold: float = 0.05

    def __post_init__(self) -> None:
        require(0 <= self.threshold < 1, f"quant.threshold must be in [0, 1), not {self.threshold}")

    def start(self, w: Tensor) -> None:
        self.p = _Scale(w.abs().mean(MATRIX, keepdim=True))
        self.n = _Scale(w.abs().mean(MATRIX, keepdim=True))

    def encode(self, w: Tensor) -> Code:
        size, p, n = w.abs(), self.p(), self.n()
        kept = above(size, self.threshold * size.amax(MATRIX, keepdim=True))
        return Code(signed(kept, w), torch.cat([-n, torch.zeros_like(p), p], dim=-1))

    def surrogate(self, w: Tensor) -> Tensor:
        with torch.no_grad():
            codes, levels = self.encode(w)
            slope = Code(codes, levels.abs() + (1 - grid(-1, 1, w).abs())).values()
        return slope * w


class LSQ(Quantizer):
    """Learned step size: w_q = s · round(clip(w / s, −N, P)). Esser et al. (2020).

    N = 2 ** (bits − 1) and P = N − 1. Each matrix learns its s, from 2 · mean |w| / √P. Only the
    rounding is straight-through, and the gradient of s is divided by √(weights · P).
    """

    bits: int = 4

    def __post_init__(self) -> None:
        require(2 <= self.bits <= 8, f"LSQ takes quant.bits from 2 to 8, not {self.bits}")
        self.low, self.high = -(2 ** (self.bits - 1)), 2 ** (self.bits - 1) - 1

    def start(self, w: Tensor) -> None:
        self.scale = _Scale(2 * w.abs().mean(MATRIX, keepdim=True) / math.sqrt(self.high))

    def step(self, w: Tensor) -> Tensor:
        s: Tensor = self.scale()
        return s.detach() + (s - s.detach()) / math.sqrt(w[0].numel() * self.high)

    def encode(self, w: Tensor) -> Code:
        s = self.step(w)
        steps = (w / s.detach()).clamp(self.low, self.high).round()
        return Code(steps - self.low, s * grid(self.low, self.high, w))

    def surrogate(self, w: Tensor) -> Tensor:
        s = self.step(w)
        return s.detach() * nn.functional.hardtanh(w / s, self.low, self.high)
