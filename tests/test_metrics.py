import math

import numpy as np
import pytest
from scipy import stats

from qtl.metrics import auc, best_threshold, confusion, macro_f1, mse, pearson, spearman


@pytest.mark.parametrize("seed", range(10))
def test_correlations_are_scipys_also_with_ties(seed):
    rng = np.random.default_rng(seed)
    gold = rng.integers(1, 6, 40)
    predicted = (gold + rng.normal(size=40)).round(seed % 3)
    assert pearson(gold, predicted) == pytest.approx(stats.pearsonr(gold, predicted)[0])
    assert spearman(gold, predicted) == pytest.approx(stats.spearmanr(gold, predicted)[0])


@pytest.mark.parametrize("seed", range(10))
def test_auc_and_the_threshold_by_counting(seed):
    rng = np.random.default_rng(seed)
    positive = rng.random(40) < 0.4
    scores = (positive + rng.normal(size=40)).round(seed % 3)
    wins = [(a > b) + (a == b) / 2 for a in scores[positive] for b in scores[~positive]]
    assert auc(positive, scores) == pytest.approx(np.mean(wins))
    right = [np.sum((scores >= bound) == positive) for bound in np.unique(scores)[1:]]
    assert np.sum((scores >= best_threshold(positive, scores)) == positive) == max(right)


def test_labels():
    gold, predicted = [0, 0, 0, 1, 3], [0, 0, 1, 1, 0]
    assert confusion(gold, predicted, 4).tolist() == [
        [2, 1, 0, 0],
        [0, 1, 0, 0],
        [0] * 4,
        [1, 0, 0, 0],
    ]
    assert macro_f1(gold, predicted) == pytest.approx((2 / 3 + 2 / 3 + 0) / 3)


def test_mse_and_constants():
    assert mse([1, 2, 5], [2, 2, 3]) == pytest.approx(5 / 3)
    assert math.isnan(pearson([1, 2, 3], [0.1, 0.1, 0.1]))
