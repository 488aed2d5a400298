import re

import pytest
from scipy import stats

from qtl.report.paired import Gap
from qtl.report.runs import from_history
from qtl.report.studies.study.claims import claims_page, outcome
from qtl.report.studies.study.published import published

PUBLISHED = published()["pearson"]


def verdicts(history):
    runs = from_history(history.frame).query("recipe == 'standard'")
    return re.findall(r"\*\*(.*?)\*\*", claims_page({"standard": runs}, "SICK")["claims.md"])


def test_the_published_figures_with_little_noise(history):
    history.add_study(noise=1e-5)
    assert verdicts(history) == ["holds"] * 4


def test_one_seed_gives_no_verdict(history):
    history.add_study(seeds=1)
    assert verdicts(history) == ["too few seeds to tell"] * 4


def test_equal_scores_are_within_the_noise(history):
    history.add_study(noise=0, pearson=lambda cell, recipe: 0.8)
    assert verdicts(history) == ["within the seeds' noise"] * 4


def test_reversed_figures_refute_every_claim(history):
    history.add_study(noise=1e-5, pearson=lambda cell, recipe: 1 - PUBLISHED[cell])
    assert verdicts(history) == ["does not hold"] * 4


@pytest.mark.parametrize(
    ("twn", "expected"),
    [
        (0.85, ["holds", "mixed", "holds", "does not hold"]),
        (0.8018, ["holds", "mixed", "holds", "within the seeds' noise"]),
        (0.7935, ["holds", "holds in part", "holds", "holds"]),
    ],
)
def test_one_cell_changes_the_claims_that_it_bears_on(history, twn, expected):
    scores = PUBLISHED.to_dict() | {("childsum", "twn", "off"): twn}
    history.add_study(noise=0, pearson=lambda cell, recipe: scores[cell])
    assert verdicts(history) == expected


def test_a_claim_does_not_hold_on_part_of_its_cells(history):
    history.add_study(noise=1e-5)
    history.rows = [row for row in history.rows if row["params.quant"] != "tc"]
    assert verdicts(history) == ["too few runs to tell"] * 4


@pytest.mark.parametrize(
    ("differences", "expected"),
    [([0.01, 0.02], "noise"), ([0.01, 0.02, 0.015], "for"), ([-0.01, -0.012, -0.011], "against")],
)
def test_the_margin_is_that_of_a_t_test(differences, expected):
    gap = Gap(differences)
    low, high = stats.ttest_1samp(differences, 0).confidence_interval(0.95)
    assert gap.interval == pytest.approx((low, high))
    assert outcome(gap) == expected
