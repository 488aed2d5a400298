"""The optimizers and learning-rate schedules that a recipe can name.

They are torch's, through its functional interface. Its classes would import its compiler, which
adds seconds to each process of a sweep.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.optim.adagrad import adagrad
from torch.optim.adamw import adamw

WARM_UP = 0.15
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
_FUSED: dict[str, Any] = {"fused": True, "maximize": False}


class Optimizer(ABC):
    def __init__(self, parameters: Sequence[Tensor], lr: float, weight_decay: float = 0) -> None:
        self.parameters, self.lr, self.weight_decay = [*parameters], lr, weight_decay
        self.values = [parameter.detach() for parameter in parameters]
        self.means, self.squares = ([*map(torch.zeros_like, self.values)] for _ in range(2))
        self.steps = [value.new_zeros(()) for value in self.values]

    def step(self, gradients: Sequence[Tensor], share: float) -> None:
        """At this share of the learning rate."""
        self._update([*gradients], lr=share * self.lr, weight_decay=self.weight_decay, **_FUSED)

    @abstractmethod
    def _update(self, gradients: list[Tensor], **options: Any) -> None: ...


class Adagrad(Optimizer):
    """Its weight decay is an L2 term in the gradient."""

    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        gradients = [gradient.contiguous() for gradient in gradients]
        adagrad(self.values, gradients, self.squares, self.steps, lr_decay=0, eps=1e-10, **options)


class AdamW(Optimizer):
    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        gradients = [gradient.contiguous() for gradient in gradients]
        adamw(self.values, gradients, self.means, self.squares, [], self.steps, **_ADAM, **options)


class LazyAdam(Optimizer):
    """For one table. It touches only the rows that have a gradient, and their moments."""

    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        gradient, tables = gradients[0].coalesce(), self.values + self.means + self.squares
        (rows,) = gradient.indices()
        values, means, squares = parts = [table.index_select(0, rows) for table in tables]
        adamw([values], [gradient.values()], [means], [squares], [], self.steps, **_ADAM, **options)
        for table, part in zip(tables, parts, strict=True):
            table.index_copy_(0, rows, part)


def one_cycle(progress: float) -> float:
    """Up in a line over the first steps, then down along a cosine."""
    if progress < WARM_UP:
        return progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2


OPTIMIZERS: dict[str, type[Adagrad | AdamW]] = {"adagrad": Adagrad, "adamw": AdamW}

# From the share of the steps that are done to the share of the learning rate.
SCHEDULES: dict[str, Callable[[float], float]] = {"constant": lambda _: 1.0, "one_cycle": one_cycle}
