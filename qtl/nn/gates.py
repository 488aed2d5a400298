"""The quantized matrices of a cell."""

import math

import torch
from torch import nn

from qtl.nn.norms import Norm, Projection
from qtl.nn.quantizers import Quantizer


class Gates(nn.Module):
    """The matrices of the gates that read one input, with their quantizer and LayerNorm."""

    def __init__(self, gates: int, hidden: int, inputs: int, quant: Quantizer, norm: Norm) -> None:
        super().__init__()
        bound = 1 / math.sqrt(inputs)
        self.weight = nn.Parameter(torch.empty(gates, hidden, inputs).uniform_(-bound, bound))
        self.norm, affine = norm, norm.start(gates, hidden)
        self.affine = None if affine is None else nn.Parameter(affine)
        self.quant = quant.copy_for(self.weight)

    def forward(self) -> Projection:
        """Quantize and normalise, once for all the nodes of a batch."""
        return self.norm.projection(self.quant(self.weight), self.affine)
