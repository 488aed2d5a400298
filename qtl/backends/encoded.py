"""What a back end is given for one batch."""

from typing import NamedTuple

import torch
from torch import Tensor


class Encoded(NamedTuple):
    """A stack of quantized matrices."""

    codes: Tensor  # [gates, rows, columns]; the weights themselves where there are no levels
    levels: Tensor  # broadcasts to [gates, rows, groups, levels]
    surrogate: Tensor  # gets the gradient of the quantized weights
    group: int  # columns

    def all_levels(self) -> Tensor:
        gates, rows, columns = self.codes.shape
        return self.levels.expand(gates, rows, -(-columns // self.group), -1)

    def places(self) -> Tensor:
        """Where each weight is among the levels of its row's groups, laid end to end."""
        groups = torch.arange(self.codes.shape[-1], device=self.codes.device) // self.group
        return self.codes.long() + groups * self.levels.shape[-1]

    def weights(self) -> Tensor:
        values = self.codes
        if self.levels.numel():
            values = self.all_levels().flatten(2).gather(-1, self.places())
        return values + (self.surrogate - self.surrogate.detach())


class Inputs(NamedTuple):
    words: Tensor  # [distinct words, width]
    mask: Tensor  # [examples, width]
    vectors: dict[str, Tensor]
    stacks: dict[str, Encoded]
