"""The study's four claims, judged from the runs."""

from collections import Counter
from dataclasses import dataclass
from itertools import product

import pandas as pd

from qtl.report.formats import MISSING, Markup
from qtl.report.pages import Files, Table, page
from qtl.report.paired import CONFIDENCE, Gap
from qtl.report.studies.study.published import CELL, MODELS, RECIPES, published, quant_title

Cell = tuple[str, str, str]  # model, quant, layernorm
FOR, AGAINST, NOISE, ONE_SEED = "for", "against", "noise", "one seed"

RULE = f"""A claim is a set of comparisons between two cells. Each takes the difference in \
test Pearson seed by seed, over the seeds that both cells have, and shows its mean with the \
{CONFIDENCE:.0%} t interval in brackets. It counts for or against the claim when the interval \
leaves out zero; otherwise the gap is within the seeds' noise. One seed gives no interval, and \
so no verdict. The intervals are not widened for the number of comparisons, and they cover the \
seeds, not the choice of test pairs."""


def outcome(gap: Gap) -> str:
    if gap.seeds < 2:
        return ONE_SEED if gap.seeds else MISSING
    return NOISE if not gap.is_clear else FOR if gap.mean > 0 else AGAINST


@dataclass(frozen=True)
class Claim:
    text: str
    comparisons: list[tuple[Cell, Cell]]  # the first of each is said to beat the second
    superlative: bool = False  # then one loss refutes it, and one tie leaves it open

    def verdict(self, gaps: list[Gap]) -> str:
        tally = Counter(map(outcome, gaps))
        outcomes = [FOR, AGAINST, NOISE, ONE_SEED, MISSING]
        counts = ", ".join(f"{kind}: {tally[kind]}" for kind in outcomes if tally[kind])
        return Markup(f"**{self._ruling(tally)}** ({counts})")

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


def claims_page(by_recipe: dict[str, pd.DataFrame], title: str) -> Files:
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
            RECIPES[recipe]: [
                Gap([*(scores[a] - scores[b]).dropna()]) for a, b in claim.comparisons
            ]
            for recipe, scores in pearson.items()
        }
        heading = f"{number}. {claim.text}"
        verdicts.append({"Claim": heading} | {r: claim.verdict(g) for r, g in gaps.items()})
        rows = [
            {"Said to be ahead": _name(a), "Of": _name(b)}
            | {r: _cell(g[i]) for r, g in gaps.items()}
            for i, (a, b) in enumerate(claim.comparisons)
        ]
        evidence.append(Table(rows, heading))
    return page("claims", f"The study's claims, on {title}", Table(verdicts), RULE, *evidence)


def _cell(gap: Gap) -> str:
    return f"{gap}: {outcome(gap)}" if gap.seeds else MISSING


def _name(cell: Cell) -> str:
    model, quant, layernorm = cell
    return f"{MODELS[model]} {quant_title(quant)}" + " with LayerNorm" * (layernorm == "on")
