"""One setting changed at a time, each against the child-sum cell without it."""

from fnmatch import fnmatch
from typing import Any

import pandas as pd

from qtl.report import paired, plots
from qtl.report.baseline import SPLITS
from qtl.report.formats import bullets, count, data_title, metric_title, spread, to_markdown
from qtl.report.pages import Output, Table, page
from qtl.report.paired import Gap
from qtl.report.runs import as_typed, over_seeds, overrides, without
from qtl.report.studies import Report

MATRICES, CELLS = "Each matrix alone", "The cells"
SECTIONS = {  # of a setting: the first that fits
    "quant.group": "Groups",
    "activations.bits": "Activations and the head",
    "quant_for.head": "Activations and the head",
    "quant_for.[!v]*": MATRICES,  # all but the vectors
    "recipe.init": "A warm start",
}
SIZES = {"Cell bytes": "cell_bytes", "Head bytes": "bytes_head"}
BASELINES = {"none": "full precision", "bwn": "BWN"}
NOTE = f"""Means ± standard deviations over seeds. Each row is compared with its baseline: the \
child-sum cell, in full precision or with BWN in every matrix. {paired.NOTE} A warm start begins \
from a finished run's float weights, so it has had that run's epochs too. Bytes are those of the \
saved file."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    """The ablation last asked for decides the settings that all must share."""
    named = _named(runs[runs["quant"].isin(BASELINES)])
    named = named[named["changes"] <= 1]
    ablated = named[named["shared"] != named["all"]]
    named = named[named["shared"].isin(ablated["shared"].tail(1))]
    latest = named.drop_duplicates(["name", "seed"], keep="last")
    return pd.Series(runs.index.isin(latest.index), runs.index)


def render(runs: pd.DataFrame) -> Output:
    runs, metric = _named(runs), runs["metric"].iloc[0]
    summary, rows = over_seeds(runs, ["name"]).to_dict("index"), list[Any]()
    for name, of in sorted(runs.groupby("name"), key=lambda pair: _order(pair[1])):
        quant = "none" if name == "quant=bwn" else of["quant"].iloc[0]
        baseline = runs[runs["name"] == f"quant={quant}"]
        gaps = {split: Gap.between(of, baseline, score) for split, score in SPLITS.items()}
        facts = {"name": name, "section": of["section"].iloc[0], "baseline": BASELINES[quant]}
        rows.append(summary[name] | facts | gaps)
    compared = [row for row in rows if row["name"] != "quant=none"]

    sections = dict.fromkeys(row["section"] for row in compared)
    findings = bullets(
        f"**{section}.** "
        + "; ".join(_finding(row) for row in compared if row["section"] == section)
        + "."
        for section in sections
    )
    tables = [
        Table([_line(row, metric) for row in rows if row["section"] == section], section, SIZES)
        for section in sections
    ]
    title = f"Ablations on {data_title(runs['data'].iloc[0])}, in test {metric_title(metric)}"
    shared = f"All runs have {to_markdown(runs['shared'].iloc[0])}."
    figures = pd.DataFrame(_figures(row, metric) for row in rows)
    files = page("ablations", title, findings, *tables, f"{NOTE} {shared}", csv=figures)
    panels = [_panel(compared, baseline) for baseline in BASELINES.values()]
    score = f"Difference in {metric_title(metric)} (mean over seeds, with its 95% interval)"
    return Output(
        str(files["ablations.md"]), files | plots.in_rows("ablations", title, panels, score)
    )


def _named(runs: pd.DataFrame) -> pd.DataFrame:
    """Add each run's `name` and `section`, its number of `changes`, and its other settings."""
    facts = []
    for _, run in runs.iterrows():
        changed = overrides(run["changed"])
        changes = {key: value for key, value in changed.items() if _section(key)}
        changes |= {"recipe.init": "RUN"} if "recipe.init" in changes else {}  # each seed's own
        changes |= {"model": run["model"]} if run["model"] != "childsum" else {}
        name = " ".join([f"quant={run['quant']}", *map("=".join, changes.items())])
        section = next((_section(key) or CELLS for key in changes), MATRICES)
        every = as_typed(run, ["recipe", "layernorm"])
        facts.append([name, section, len(changes), without(every, changes), every])
    return runs.join(
        pd.DataFrame(facts, runs.index, ["name", "section", "changes", "shared", "all"])
    )


def _section(key: str) -> str:
    return next((title for pattern, title in SECTIONS.items() if fnmatch(key, pattern)), "")


def _order(runs: pd.DataFrame) -> tuple[int, bool, int, str]:
    section, quant, name = runs[["section", "quant", "name"]].iloc[0]
    return [MATRICES, *SECTIONS.values(), CELLS].index(section), quant != "none", len(name), name


def _finding(row: dict[str, Any]) -> str:
    name = row["name"] if row["section"] == CELLS else row["name"].rpartition(" ")[2]
    return f"{to_markdown(name.removeprefix('quant=none '))} {row['test'].in_words()}"


def _line(row: dict[str, Any], metric: str) -> dict[str, str]:
    line = {"Overrides": row["name"], "Baseline": row["baseline"], "Seeds": count(row["seeds"])}
    for split, score in [("dev", f"dev_{metric}"), ("test", metric)]:
        gap = "–" if row["name"] == "quant=none" else str(row[split])
        line |= {split.capitalize(): spread(row, score), f"Difference on {split}": gap}
    return line | {heading: count(row[size]) for heading, size in SIZES.items()}


def _figures(row: dict[str, Any], metric: str) -> dict[str, Any]:
    scores = [name + part for name in (f"dev_{metric}", metric) for part in ("", "_sd")]
    kept: dict[str, Any] = {
        name: row[name] for name in ["name", "baseline", "seeds", *scores, *SIZES.values()]
    }
    return {**kept, **row["dev"].figures("dev"), **row["test"].figures("test")}


def _panel(rows: list[dict[str, Any]], baseline: str) -> plots.Panel:
    points = [
        plots.Point(row["name"], row[split].mean, row[split].margin, series=split)
        for row in rows
        for split in SPLITS
        if row["baseline"] == baseline and row[split].seeds
    ]
    return plots.Panel(points, f"Against the child-sum cell: {baseline}", {"": 0})


REPORT = Report(covers, render, stock_only=False)
