"""The study's four claims, judged from the runs."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import pandas as pd
from scipy import stats

from qtl.report.formats import MISSING, page, table
from qtl.report.published import CELL, MODELS, RECIPES, published, quant_title

Cell = tuple[str, str, str]  # model, quant, layernorm
CONFIDENCE = 0.95
FOR, AGAINST, NOISE, ONE_SEED = "for", "against", "noise", "one seed"

RULE = f"""A claim is a set of comparisons between two cells. Each takes the difference in \
test Pearson seed by seed, over the seeds that both cells have. It counts for or against the claim \
when the {CONFIDENCE:.0%} t interval of the mean difference leaves out zero; otherwise the gap \
is within the seeds' noise. One seed gives no interval, and so no verdict. The intervals are not \
widened for the number of comparisons, and they cover the seeds, not the choice of test pairs."""


@dataclass(frozen=True)
class Gap:
    """How far one cell is ahead of another, from the differences seed by seed."""

    differences: "pd.Series[float]"

    @property
    def margin(self) -> float:
        quantile = stats.t.ppf((1 + CONFIDENCE) / 2, len(self.differences) - 1)
        return float(quantile * self.differences.sem())

    @property
    def outcome(self) -> str:
        if len(self.differences) < 2:
            return MISSING if self.differences.empty else ONE_SEED
        mean = self.differences.mean()
        return NOISE if abs(mean) <= self.margin else FOR if mean > 0 else AGAINST

    def __str__(self) -> str:
        if self.differences.empty:
            return MISSING
        margin = "" if self.outcome == ONE_SEED else f" ± {self.margin:.4f}"
        return f"{self.differences.mean():+.4f}{margin} ({self.outcome})"


@dataclass(frozen=True)
class Claim:
    text: str
    comparisons: list[tuple[Cell, Cell]]  # the first of each is said to beat the second
    superlative: bool = False  # then one loss refutes it, and one tie leaves it open

    def verdict(self, gaps: list[Gap]) -> str:
        tally = Counter(gap.outcome for gap in gaps)
        outcomes = [FOR, AGAINST, NOISE, ONE_SEED, MISSING]
        counts = ", ".join(f"{outcome}: {tally[outcome]}" for outcome in outcomes if tally[outcome])
        return f"**{self._ruling(tally)}** ({counts})"

    def _ruling(self, tally: Counter[str]) -> str:
        if tally[AGAINST]:
            return "mixed" if tally[FOR] and not self.superlative else "does not hold"
        if tally[ONE_SEED]:
            return "too few seeds to tell"
        if tally[MISSING]:
            return "too few runs to tell"
        if not tally[NOISE]:
            return "holds"
        return "holds in part" if tally[FOR] and not self.superlative else "within the seeds' noise"


def claims() -> list[Claim]:
    cells: list[Cell] = list(published().index)
    quantized = [cell for cell in cells if cell[1] != "none"]
    plain = [(model, quant) for model, quant, layernorm in quantized if layernorm == "off"]
    unscaled = product(MODELS, ["bwn", "twn"], ["bc", "tc"])
    best = ("childsum", "bwn", "on")
    return [
        Claim(
            "Quantizing costs accuracy, most of all for BC and TC",
            [((model, "none", "off"), (model, quant, "off")) for model, quant in plain]
            + [((model, a, "off"), (model, b, "off")) for model, a, b in unscaled],
        ),
        Claim(
            "LayerNorm wins some of it back",
            [((model, quant, "on"), (model, quant, "off")) for model, quant in plain],
        ),
        Claim(
            "Child-sum beats binary",
            [(cell, ("binary", *cell[1:])) for cell in cells if cell[0] == "childsum"],
        ),
        Claim(
            "Child-sum BWN with LayerNorm is the best quantized model",
            [(best, rival) for rival in quantized if rival != best],
            superlative=True,
        ),
    ]


def claims_page(by_recipe: dict[str, pd.DataFrame], title: str) -> str:
    """The verdicts under each recipe, then every comparison behind them."""
    pearson = {  # a row for each seed, a column for each cell
        recipe: runs.pivot(index=CELL, columns="seed", values="test_pearson")
        .reindex(published().index)
        .T
        for recipe, runs in by_recipe.items()
    }
    verdicts, evidence = [], []
    for number, claim in enumerate(claims(), start=1):
        gaps = {
            RECIPES[recipe]: [Gap((scores[a] - scores[b]).dropna()) for a, b in claim.comparisons]
            for recipe, scores in pearson.items()
        }
        heading = f"{number}. {claim.text}"
        verdicts.append({"Claim": heading} | {r: claim.verdict(g) for r, g in gaps.items()})
        rows = [
            {"Said to be ahead": _name(a), "Of": _name(b)} | {r: str(g[i]) for r, g in gaps.items()}
            for i, (a, b) in enumerate(claim.comparisons)
        ]
        evidence += [f"## {heading}", table(rows)]
    return page(f"# The study's claims, on {title}", table(verdicts), RULE, *evidence)


def _name(cell: Cell) -> str:
    model, quant, layernorm = cell
    return f"{MODELS[model]} {quant_title(quant)}" + (
        " with LayerNorm" if layernorm == "on" else ""
    )
