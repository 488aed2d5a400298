"""How close predictions are to the gold scores or labels. What is undefined is NaN."""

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


def confusion(gold: ArrayLike, predicted: ArrayLike, labels: int) -> NDArray[np.int64]:
    """[gold label, predicted label]: how many examples have them."""
    cells = np.asarray(gold, np.int64) * labels + np.asarray(predicted, np.int64)
    return np.bincount(cells, minlength=labels**2).reshape(labels, labels)


def macro_f1(gold: ArrayLike, predicted: ArrayLike) -> float:
    """The mean over the labels that are either gold or predicted."""
    gold, predicted = np.asarray(gold, np.int64), np.asarray(predicted, np.int64)
    met = np.bincount(np.concatenate([gold, predicted]))
    right = np.bincount(gold[gold == predicted], minlength=len(met))
    return float(np.mean(2 * right[met > 0] / met[met > 0]))


def auc(positive: NDArray[np.bool_], scores: ArrayLike) -> float:
    """The chance that a positive example scores above a negative one."""
    count, others = int(positive.sum()), int((~positive).sum())
    wins = _ranks(scores)[positive].sum() - count * (count + 1) / 2
    return float(wins / (count * others)) if count and others else math.nan


def best_threshold(positive: NDArray[np.bool_], scores: ArrayLike) -> float:
    """Halfway between two scores, where most examples fall on their own side."""
    values, group = np.unique(scores, return_inverse=True)
    right_if_below = np.bincount(group, np.where(positive, -1, 1)).cumsum()[:-1]
    place = right_if_below.argmax() if len(values) > 1 else 0
    return float(values[place : place + 2].mean())


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    """Ties share their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray(np.cumsum(sizes) - (sizes - 1) / 2)[group]
