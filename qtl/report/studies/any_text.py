"""Models of word pieces on text unlike their own, beside WordLlama.

`experiments/any_text.py` adds the scores on such text to the runs, and records WordLlama as one.
"""

from typing import Any

import pandas as pd

from qtl.report import paired, plots
from qtl.report.formats import bullets, count, spread
from qtl.report.pages import Output, Table, page
from qtl.report.paired import Gap
from qtl.report.runs import CONFIGURATION, as_typed, has_teacher, over_seeds, overrides
from qtl.report.selection import like_latest
from qtl.report.studies import Report

DOMAINS, BANKING77, TYPOS = "test_domains_pearson", "test_banking77_accuracy", "test_typos_auc"
SCORES = {"STS-B test": "test_pearson", "Domains": DOMAINS, "Banking77": BANKING77, "Typos": TYPOS}
BUDGETS = {"tiny": 200_000, "small": 1_000_000}
AXES = ["data", "model", "quant", "layernorm", "recipe"]
PEER, PEER_MODEL = "WordLlama", "wordllama"
NOTE = f"""Means ± standard deviations over seeds. qtl's models were trained on the STS \
Benchmark's training pairs, and chosen on its dev pairs. Domains is the mean Pearson on three sets \
from SemEval (tweets and headlines, plagiarised answers, questions). Banking77 is the share of its \
3,080 test questions whose nearest of 10,003 others, by cosine, has their category. No model was \
trained or chosen on either. Typos is the chance that a paraphrase of the test split (scored 4 or \
more), with a typo in each of one sentence's two longest words, scores above an unrelated pair (1 \
or less). Bytes are those of the whole saved file; {PEER}'s are those of its table, without the \
tokenizer. {paired.NOTE}"""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    """Of the settings that fit a row, those last asked for count."""
    scored = runs.reindex(columns=[*SCORES.values()]).notna().all(axis=1) & (runs["data"] == "stsb")
    latest = like_latest(_named(runs[scored]), ["name"], CONFIGURATION)
    return latest.reindex(runs.index, fill_value=False)


def render(runs: pd.DataFrame) -> Output:
    runs = _named(runs)
    of_row = dict(iter(runs.groupby("name")))
    rows = over_seeds(runs, ["name"])
    rows = rows.loc[sorted(rows.index, key=lambda name: (name == PEER, name))]
    ours = [name for name in rows.index if name != PEER]
    rows["overrides"] = pd.Series({name: as_typed(of_row[name].iloc[0], AXES) for name in ours})

    findings = [f"{PEER} saw none of the training pairs, and qtl's models saw all of them."]
    if PEER in of_row:
        findings += [
            _finding(row, rows.iloc[-1]) for n, row in rows[:-1].iterrows() if "=" not in str(n)
        ]
    gaps = [
        {"Model": name, "Against": whole}
        | {title: str(Gap.between(of_row[name], of_row[whole], m)) for title, m in SCORES.items()}
        for name in ours
        if (whole := name.partition(",")[0]) != name and whole in of_row
    ]
    tables = [
        Table([_line(row) for _, row in rows.iterrows()], right=["Bytes"]),
        Table(gaps, "What each part adds"),
        Table(
            [{"Model": name, "Overrides": rows.loc[name, "overrides"]} for name in ours], "Settings"
        ),
    ]
    scores = [_short(metric) + part for metric in SCORES.values() for part in ("", "_sd")]
    figures = rows[["seeds", "dev_pearson", *scores, "file_bytes", "overrides"]].reset_index()
    title = "Small models on any text"
    tables = [table for table in tables if table.rows]
    files = page("any-text", title, bullets(findings), *tables, NOTE, csv=figures)
    panels = [_panel(rows, heading, _short(metric)) for heading, metric in SCORES.items()]
    score = "Score (mean ± deviation over seeds)"
    files |= plots.against_size("any-text", title, panels, score, "The whole saved file", columns=2)
    return Output(str(files["any-text.md"]), files)


def _named(runs: pd.DataFrame) -> pd.DataFrame:
    """Name each run for the budget that it keeps, and for what it lacks or has besides."""
    names = []
    for (_, run), taught in zip(runs.iterrows(), has_teacher(runs), strict=True):
        budget = next((n for n, limit in BUDGETS.items() if run["file_bytes"] <= limit), "larger")
        words = [budget, "model=bag" * (run["model"] == "bag"), "with a teacher" * taught]
        words.append("readout=root" * (overrides(run["changed"]).get("readout", "root") == "root"))
        names.append(PEER if run["model"] == PEER_MODEL else ", ".join(filter(None, words)))
    return runs.assign(name=names)


def _short(metric: str) -> str:
    return metric.removeprefix("test_")


def _finding(row: "pd.Series[Any]", peer: "pd.Series[Any]") -> str:
    leads = {title: row[_short(metric)] - peer[_short(metric)] for title, metric in SCORES.items()}
    ahead = [f"{title} (by {lead:.4f})" for title, lead in leads.items() if lead >= 0]
    behind = [f"{title} (by {-lead:.4f})" for title, lead in leads.items() if lead < 0]
    return (
        f"**{row.name}** is {peer['file_bytes'] / row['file_bytes']:.0f} times smaller. "
        f"It wins on {', '.join(ahead) or 'none'}; "
        f"{PEER} wins on {', '.join(behind) or 'none'}."
    )


def _line(row: "pd.Series[Any]") -> dict[str, str]:
    seeds = "–" if row.name == PEER else str(row["seeds"])
    line = {"Model": str(row.name), "Seeds": seeds, "STS-B dev": spread(row, "dev_pearson")}
    line |= {title: spread(row, _short(metric)) for title, metric in SCORES.items()}
    return line | {"Bytes": count(row["file_bytes"])}


def _panel(rows: pd.DataFrame, title: str, score: str) -> plots.Panel:
    points = [
        plots.Point(
            str(name), row[score], row[f"{score}_sd"], row["file_bytes"], _series(str(name))
        )
        for name, row in rows.iterrows()
    ]
    return plots.Panel(points, title)


def _series(name: str) -> str:
    if name == PEER:
        return "saw no training pairs"
    return "with a part left out" if "=" in name else "qtl"


REPORT = Report(covers, render, stock_only=False, one_data_set=False)
