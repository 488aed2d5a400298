"""How close predicted scores are to the gold ones. A correlation with a constant is NaN."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def pearson(gold: ArrayLike, predicted: ArrayLike) -> float:
    x, y = np.asarray(gold, np.float64), np.asarray(predicted, np.float64)
    if len(x) < 2 or np.ptp(x) == 0 or np.ptp(y) == 0:
        return math.nan
    return float(np.corrcoef(x, y)[0, 1])


def spearman(gold: ArrayLike, predicted: ArrayLike) -> float:
    return pearson(_ranks(gold), _ranks(predicted))


def mse(gold: ArrayLike, predicted: ArrayLike) -> float:
    return float(np.mean(np.subtract(gold, predicted, dtype=np.float64) ** 2))


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    """Ties share their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(sizes) - (sizes - 1) / 2)[group]
