"""The optimizers and learning-rate schedules that a recipe can name."""

import math
from collections.abc import Callable

from torch.optim import Adagrad, AdamW

WARM_UP = 0.15


def one_cycle(progress: float) -> float:
    """Up in a line over the first steps, then down along a cosine."""
    if progress < WARM_UP:
        return progress / WARM_UP
    return (1 + math.cos(math.pi * (progress - WARM_UP) / (1 - WARM_UP))) / 2


OPTIMIZERS: dict[str, type[Adagrad | AdamW]] = {"adagrad": Adagrad, "adamw": AdamW}

# From the share of the steps that are done to the share of the learning rate.
SCHEDULES: dict[str, Callable[[float], float]] = {"constant": lambda _: 1.0, "one_cycle": one_cycle}
