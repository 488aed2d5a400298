"""The study's quantizers on four tasks, beside published figures."""

from typing import Any

import pandas as pd

from qtl.report import paired, plots
from qtl.report.formats import bullets, metric_title, spread
from qtl.report.pages import Output, Table, page
from qtl.report.paired import Gap
from qtl.report.runs import CONFIGURATION, as_typed, over_seeds
from qtl.report.selection import like_latest
from qtl.report.studies import Report
from qtl.report.studies.study.published import TAI_PEARSON, published, short_title

TASKS = {
    "sick": "SICK relatedness",
    "sick_entailment": "SICK entailment",
    "stsb": "STS Benchmark",
    "sst": "SST, five classes",
}
PUBLISHED = {
    "sick": {"Tai et al. (2015)": TAI_PEARSON},
    "sick_entailment": {"SemEval-2014's best": 0.846},
    "stsb": {"potion-base-2M (MTEB)": 0.736},
    "sst": {"Tai et al., frozen GloVe": 0.497, "Tai et al., learned GloVe": 0.510},
}
CELL = ["quant", "layernorm"]
SHARED = list(dict.fromkeys(each for each in ["data", *CONFIGURATION] if each not in CELL))
CELLS = list(dict.fromkeys(cell[1:] for cell in published().index))
FLOATS, ONE_BIT, UNSCALED = ("none", "off"), ("bwn", "off"), ("bc", "off")
FIGURES = ["metric", "seeds", "dev", "dev_sd", "test", "test_sd", "test_difference", "test_low"]
FIGURES += ["test_high", "cell_bytes", "overrides"]
NOTE = f"""Means ± standard deviations over seeds. LN is LayerNorm. {paired.NOTE} The published \
figures are other systems', in full precision; potion-base-2M saw no training pairs."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    """A task's cells share their settings: of those that fill the most, the last asked for."""
    fits = runs["data"].isin(TASKS) & runs.set_index(CELL).index.isin(CELLS)
    fits &= ~runs["recipe"].isin(["paper", "ptq"])
    fits &= ~runs["changed"].str.contains(r"(?:^| )(?:quant|quant_for|layernorm|activations)\.")
    named = runs[fits].assign(cell=runs["quant"] + " " + runs["layernorm"])
    settings = named.groupby(SHARED, dropna=False)
    cells = settings["cell"].transform("nunique")
    fullest = named[cells == cells.groupby(named["data"]).transform("max")]
    alike = like_latest(fullest, ["data"], SHARED)
    return alike.reindex(runs.index, fill_value=False)


def render(runs: pd.DataFrame) -> Output:
    tasks = {
        data: _cells(runs[runs["data"] == data]) for data in TASKS if data in set(runs["data"])
    }
    findings = bullets(_finding(data, cells["gap"]) for data, cells in tasks.items())
    test, gaps, dev = (
        [
            {"Weights": short_title(*cell)}
            | {_heading(data, cells): cells.loc[cell, column] for data, cells in tasks.items()}
            for cell in CELLS
        ]
        for column in ("on_test", "difference", "on_dev")
    )
    test.append(
        {"Weights": "published"} | {_heading(d, c): _published(d) for d, c in tasks.items()}
    )
    settings = [
        {"Task": TASKS[data], "Weights": ", ".join(short_title(*cell) for cell in alike.index)}
        | {"Seeds": str(seeds), "Overrides": str(typed)}
        for data, cells in tasks.items()
        for (typed, seeds), alike in cells.groupby(["overrides", "seeds"], sort=False)
    ]
    title = "Quantized Tree-LSTMs on four tasks"
    tables = [
        Table(test, "On the test split"),
        Table(gaps[1:], "Difference to full precision, on the test split"),
        Table(dev, "On dev"),
        Table(settings, "Settings"),
    ]
    figures = pd.concat(tasks, names=["data"]).dropna(subset="seeds")[FIGURES].reset_index()
    files = page("tasks", title, findings, *tables, NOTE, csv=figures)
    panels = [_panel(data, cells) for data, cells in tasks.items()]
    score = "Test score (mean ± deviation over seeds)"
    return Output(str(files["tasks.md"]), files | plots.in_rows("tasks", title, panels, score, 2))


def _cells(runs: pd.DataFrame) -> pd.DataFrame:
    """A row for each of the nine cells of one task, those with no run included."""
    metric, of_cell = runs["metric"].iloc[0], dict(iter(runs.groupby(CELL)))
    names = {metric: "test", f"dev_{metric}": "dev"}
    names |= {f"{name}_sd": f"{short}_sd" for name, short in names.items()}
    cells = over_seeds(runs, CELL).rename(columns=names).reindex(CELLS).astype({"seeds": "Int64"})
    none, rows = runs[:0], []
    for cell in CELLS:
        gap = Gap.between(of_cell.get(cell, none), of_cell.get(FLOATS, none), "chosen_test")
        row = {"gap": gap, "difference": str(gap), **gap.figures("test")}
        row |= {f"on_{split}": spread(cells.loc[cell], split) for split in ("dev", "test")}
        if cell in of_cell:
            row["overrides"] = as_typed(of_cell[cell].iloc[0], ["data", "model", "recipe"])
        rows.append(row)
    return cells.join(pd.DataFrame(rows, cells.index)).assign(metric=metric)


def _finding(data: str, gaps: "pd.Series[Any]") -> str:
    one_bit, unscaled = gaps[ONE_BIT], gaps[UNSCALED]
    is_free = one_bit.seeds > 1 and not (one_bit.is_clear and one_bit.mean < 0)
    so = ", so it is free as far as these seeds show" if is_free else ""
    without = f" Without its scale (BC), it {unscaled.in_words()}." if unscaled.seeds else ""
    return f"**{TASKS[data]}.** One bit (BWN) {one_bit.in_words()}{so}.{without}"


def _heading(data: str, cells: pd.DataFrame) -> str:
    return f"{TASKS[data]} ({metric_title(cells['metric'].iloc[0])})"


def _published(data: str) -> str:
    return "; ".join(f"{score:.3f}: {name}" for name, score in PUBLISHED[data].items())


def _panel(data: str, cells: pd.DataFrame) -> plots.Panel:
    ours = [
        plots.Point(
            short_title(*cell), cells["test"][cell], cells["test_sd"][cell], series="measured"
        )
        for cell in cells.dropna(subset="seeds").index
    ]
    theirs = [
        plots.Point(name, score, series="published") for name, score in PUBLISHED[data].items()
    ]
    return plots.Panel(ours + theirs, _heading(data, cells))


REPORT = Report(covers, render, stock_only=False, one_data_set=False)
