"""Accuracy against real file size, for the tuned and the distilled models."""

from typing import Any

import pandas as pd

from qtl.data.source import BUILT_IN_NAMES
from qtl.report import plots
from qtl.report.formats import SICK, count, data_title, spread, to_markdown
from qtl.report.pages import Files, Output, Table, markdown, page
from qtl.report.runs import CONFIGURATION, as_typed, has_teacher, over_seeds, without
from qtl.report.studies import Report
from qtl.report.studies.study.published import MODELS, TAI_PEARSON, best_quantized_pearson

BUDGETS = [(200_000, "yes"), (200_000, "no"), (100_000, "yes")]  # bytes, and whether with a teacher
SERIES = {"no": "gold pairs alone", "yes": "with a teacher"}
COLUMNS = [
    *["model", "quant", "layernorm", "recipe", "trees", "vector_bits", "teacher", "seeds"],
    *["pearson", "pearson_sd", "pearson_unseen", "dev_pearson", "mse", "file_bytes", "overrides"],
]
NOTE = """Means over seeds, ± the standard deviation. Unseen is Pearson on the test pairs that \
have a sentence not in the training split. Bytes are those of the whole saved file. Rows with a \
teacher (`recipe=distilled`) learned from teacher-scored pairs beside the gold ones, and the \
teacher may be a pretrained model; the others learned from the gold pairs alone."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    return runs["recipe"].isin(["tuned", "distilled"])


def render(runs: pd.DataFrame) -> Output:
    data = runs["data"].iloc[0]
    rows = over_seeds(runs, [*CONFIGURATION, "vector_bits"]).reset_index()
    rows["pearson_unseen"] = rows.get("pearson_unseen", float("nan"))
    rows = rows.sort_values("dev_pearson", ascending=False, kind="stable", ignore_index=True)
    rows["vector_bits"] = rows["vector_bits"].astype(int)
    rows["number"] = rows.index + 1
    rows["teacher"] = has_teacher(rows).map({True: "yes", False: "no"})
    rows["overrides"] = [_overrides(row, data) for _, row in rows.iterrows()]
    marks = {
        "Tai et al. (2015), full precision": TAI_PEARSON,
        "The study's best quantized model": best_quantized_pearson(),
    }
    marks = marks if data == SICK else {}

    title = f"Accuracy against file size, on {data_title(data)}"
    lines = [_line(row) for _, row in rows.iterrows()]
    shown = (
        _within_budgets(rows),
        Table(lines, "Every model, best on dev first", right=["Vector bits", "Bytes"]),
        NOTE,
        " ".join(f"{name}: {pearson:.4f}." for name, pearson in marks.items()),
    )
    reruns = (
        "## To rerun a row",
        "Give `python -m qtl.run` its overrides and a seed"
        + ("." if data in BUILT_IN_NAMES else ", with the overrides that name your data's files."),
        "\n".join(f"{i}. {to_markdown(text)}" for i, text in enumerate(rows["overrides"], start=1)),
    )
    files = page("frontier", title, *shown, *reruns, csv=rows[COLUMNS]) | _plot(rows, title, marks)
    return Output(markdown(title, *shown), files)


def _within_budgets(rows: pd.DataFrame) -> Table | str:
    lines = []
    for budget, teacher in BUDGETS:
        fit = rows[(rows["file_bytes"] <= budget) & (rows["teacher"] == teacher)]
        if not fit.empty:  # a lucky seed must not beat a mean of five
            line = _line(fit.iloc[fit["seeds"].argmax()])
            kept = ["Teacher", "Row", "Seeds", "Dev", "Pearson", "Bytes"]
            lines.append({"At most": count(budget)} | {name: line[name] for name in kept})
    title = "The best on dev within a budget of bytes"
    return Table(lines, title, right=["At most", "Bytes"]) if lines else ""


def _plot(rows: pd.DataFrame, title: str, marks: dict[str, float]) -> Files:
    points = [
        plots.Point(_label(row), row["pearson"], row["pearson_sd"], row["file_bytes"], series)
        for teacher, series in SERIES.items()
        for _, row in rows[rows["teacher"] == teacher].iterrows()
    ]
    panel = plots.Panel(
        points, levels={f"{name}: {level:.4f}": level for name, level in marks.items()}
    )
    score = "Test Pearson (mean ± deviation over seeds)"
    return plots.against_size(
        "frontier", f"{title}, by row of the table", [panel], score, "The whole saved file"
    )


def _overrides(row: "pd.Series[Any]", data: str) -> str:
    source = data if data in BUILT_IN_NAMES else "files"
    return as_typed(
        pd.Series(dict(row, data=source)), ["model", "quant", "layernorm", "recipe", "data"]
    )


def _others(row: "pd.Series[Any]") -> str:
    """The changes that have no column of their own, or their number if they would not fit."""
    others = without(row["changed"], ["trees", "vectors.bits"])
    return others if len(others) <= 40 else f"(row {row['number']}'s settings)"


def _label(row: "pd.Series[Any]") -> str:
    words = [
        MODELS.get(row["model"], row["model"]),
        "float32" if row["quant"] == "none" else row["quant"],
        row["vector_bits"] == 32 and "float vectors",
        row["trees"] != "given" and f"{row['trees']} trees",
    ]
    return f"{row['number']}: {', '.join(filter(None, words))}"


def _line(row: "pd.Series[Any]") -> dict[str, str]:
    norm = [] if row["layernorm"] == "off" else [f"layernorm={row['layernorm']}"]
    model = [MODELS.get(row["model"], row["model"]), *norm, _others(row)]
    return {
        "Row": str(row["number"]),
        "Model": " ".join(model).strip(),
        "Quantizer": row["quant"],
        "Vector bits": str(row["vector_bits"]),
        "Trees": row["trees"],
        "Teacher": row["teacher"],
        "Seeds": str(row["seeds"]),
        "Dev": f"{row['dev_pearson']:.4f}",
        "Pearson": spread(row, "pearson"),
        "Unseen": "–" if pd.isna(row["pearson_unseen"]) else f"{row['pearson_unseen']:.4f}",
        "MSE": f"{row['mse']:.4f}",
        "Bytes": count(row["file_bytes"]),
    }


REPORT = Report(covers, render, needs=["test_pearson", "test_mse"], stock_only=False)
