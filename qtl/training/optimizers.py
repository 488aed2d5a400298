"""The optimizers and learning-rate schedules that a recipe can name.

The optimizers call torch's fused kernels directly. `torch.optim` calls the same ones, but it adds a
tenth to a step of a model this small, and seconds to a process by importing torch's compiler.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

WARM_UP = 0.15


class Optimizer(ABC):
    def __init__(self, parameters: list[Tensor], weight_decay: float) -> None:
        self.parameters, self.weight_decay = [p.detach() for p in parameters], weight_decay
        self.means, self.squares = ([*map(torch.zeros_like, self.parameters)] for _ in range(2))
        self.steps = [parameters[0].new_zeros(())] * len(parameters)  # one count, which AdamW keeps

    def step(self, gradients: Sequence[Tensor], lr: float) -> None:
        laid_out = [gradient.contiguous() for gradient in gradients]  # as the parameters are
        self._update(laid_out, lr=lr, weight_decay=self.weight_decay, maximize=False)

    @abstractmethod
    def _update(self, gradients: list[Tensor], **options: Any) -> None: ...


class Adagrad(Optimizer):
    """Its weight decay is an L2 term in the gradient."""

    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        state = self.squares, self.steps
        torch._fused_adagrad_(
            self.parameters, gradients, *state, lr_decay=0.0, eps=1e-10, **options
        )


class AdamW(Optimizer):
    def _update(self, gradients: list[Tensor], **options: Any) -> None:
        state = self.means, self.squares, list[Tensor](), self.steps
        options |= {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "amsgrad": False}
        self.steps[0] += 1
        torch._fused_adamw_(self.parameters, gradients, *state, **options)


def one_cycle(progress: float) -> float:
    """Up in a line over the first steps, then down along a cosine."""
    if progress < WARM_UP:
        return progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2


OPTIMIZERS: dict[str, type[Adagrad | AdamW]] = {"adagrad": Adagrad, "adamw": AdamW}

# From the share of the steps that are done to the share of the learning rate.
SCHEDULES: dict[str, Callable[[float], float]] = {"constant": lambda _: 1.0, "one_cycle": one_cycle}
