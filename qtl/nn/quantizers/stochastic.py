"""Quantizers that draw their codes while training, and round to the nearest level when scoring.

A draw's mean is w only while |w| ≤ H, and it is mostly noise unless w is near ±H. So, as in the
papers, the levels are ±H with H = √(1.5 / (rows + columns)), the size of Glorot's starting
weights, and w is clipped to ±H after each step. The gradient is straight-through.
"""

import math

import torch
from torch import Tensor

from qtl.nn.quantizers.base import Code, Quantizer, grid


class _Stochastic(Quantizer):
    def height(self, w: Tensor) -> float:
        return math.sqrt(1.5 / (w.shape[-2] + w.shape[-1]))

    def constrain(self, w: Tensor) -> None:
        w.clamp_(-self.height(w), self.height(w))

    def rounded(self, w: Tensor, top: int) -> Code:
        """Round w, up or down at random, to one of `top` + 1 even levels from −H to H."""
        position = (w / self.height(w) + 1) * (top / 2)
        nudge = torch.rand_like(w) if self.training else 0.5
        levels = self.height(w) * (grid(0, top, w) * (2 / top) - 1)
        return Code((position + nudge).floor().clamp(0, top), levels)


class StochasticBinaryConnect(_Stochastic):
    """w_q = +H with probability (w / H + 1) / 2, else −H. Courbariaux, Bengio and David (2015)."""

    bits = 1

    def encode(self, w: Tensor) -> Code:
        return self.rounded(w, top=1)


class StochasticTernaryConnect(_Stochastic):
    """w_q = H · sign(w) with probability |w| / H, else 0. Lin et al. (2016)."""

    bits = 2

    def encode(self, w: Tensor) -> Code:
        return self.rounded(w, top=2)
