import math

import numpy as np
import pytest
from scipy import stats

from qtl.runtime.metrics import mse, pearson, spearman


@pytest.mark.parametrize("seed", range(10))
def test_correlations_are_scipys_also_with_ties(seed):
    rng = np.random.default_rng(seed)
    gold = rng.integers(1, 6, 40)
    predicted = (gold + rng.normal(size=40)).round(seed % 3)
    assert pearson(gold, predicted) == pytest.approx(stats.pearsonr(gold, predicted)[0])
    assert spearman(gold, predicted) == pytest.approx(stats.spearmanr(gold, predicted)[0])


def test_mse_and_constants():
    assert mse([1, 2, 5], [2, 2, 3]) == pytest.approx(5 / 3)
    assert math.isnan(pearson([1, 2, 3], [0.1, 0.1, 0.1]))
