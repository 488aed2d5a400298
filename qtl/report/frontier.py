"""Accuracy against real file size, for the tuned and the distilled models."""

import re
from typing import Any

import pandas as pd

from qtl.report import plots
from qtl.report.formats import Output, count, data_title, escape, page, spread, table, to_csv
from qtl.report.published import MODELS, SICK, TAI_PEARSON, best_quantized_pearson
from qtl.report.runs import AXES, CONFIGURATION, over_seeds, overrides

TEACHER = {"tuned": "no", "distilled": "yes"}
COLUMNS = [
    *["model", "quant", "layernorm", "recipe", "trees", "vector_bits", "teacher", "seeds"],
    *["pearson", "pearson_sd", "pearson_unseen", "dev_pearson", "mse", "file_bytes", "overrides"],
]
NOTE = """Means over seeds, ± the standard deviation. Unseen is Pearson on the test pairs that \
have a sentence not in the training split. Bytes are those of the whole saved file. Rows with a \
teacher (`recipe=distilled`) learned from teacher-scored pairs beside the gold ones, and the \
teacher may be a pretrained model; the others learned from the gold pairs alone."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    return runs["recipe"].isin(TEACHER)


def render(runs: pd.DataFrame) -> Output:
    data = runs["data"].iloc[0]
    rows = over_seeds(runs, [*CONFIGURATION, "vector_bits"]).reset_index()
    rows = rows.sort_values("pearson", ascending=False, kind="stable", ignore_index=True)
    rows["vector_bits"] = rows["vector_bits"].astype(int)
    rows["number"] = rows.index + 1
    rows["teacher"] = rows["recipe"].map(TEACHER)
    rows["overrides"] = [_overrides(row, data) for _, row in rows.iterrows()]
    rows["label"] = [_label(row) for _, row in rows.iterrows()]
    marks = {
        "Tai et al. (2015), full precision": TAI_PEARSON,
        "The study's best quantized model": best_quantized_pearson(),
    }
    marks = marks if data == SICK else {}

    shown = page(
        f"# Accuracy against file size, on {escape(data_title(data))}",
        table((_line(row) for _, row in rows.iterrows()), right=["Vector bits", "Bytes"]),
        NOTE,
        " ".join(f"{name}: {pearson:.4f}." for name, pearson in marks.items()),
    )
    reruns = page(
        "## To rerun a row",
        "Give `python -m qtl.run` its overrides and a seed"
        + ("." if data in (SICK, "demo") else ", with the overrides that name your data's files."),
        "\n".join(f"{i}. {escape(text)}" for i, text in enumerate(rows["overrides"], start=1)),
    )
    files: dict[str, str | bytes] = {
        "frontier.csv": to_csv(rows[COLUMNS]),
        "frontier.md": f"{shown}\n{reruns}",
        "frontier.png": plots.accuracy_against_file_size(rows, data_title(data), marks),
    }
    return Output(shown, files)


def _overrides(row: "pd.Series[Any]", data: str) -> str:
    # `trees` is among the changes whenever it is not the data set's own.
    choices = [f"{axis}={row[axis]}" for axis in AXES if axis != "trees"]
    source = f"data={data}" if data in (SICK, "demo") else "data=files"
    return " ".join([*choices, source, *overrides(row["changed"])])


def _others(row: "pd.Series[Any]") -> list[str]:
    """The changes that have no column of their own."""
    return [o for o in overrides(row["changed"]) if not re.match(r"(trees|vectors\.bits)=", o)]


def _label(row: "pd.Series[Any]") -> str:
    words = [
        f"{row['number']}. {'float32' if row['quant'] == 'none' else row['quant']} weights",
        f"{row['vector_bits']}-bit vectors",
        row["model"] != "childsum" and row["model"],
        row["layernorm"] != "off" and f"LayerNorm {row['layernorm']}",
        row["trees"] != "given" and f"{row['trees']} trees",
    ]
    return ", ".join(filter(None, [*words, *_others(row)]))


def _line(row: "pd.Series[Any]") -> dict[str, str]:
    norm = [] if row["layernorm"] == "off" else [f"layernorm={row['layernorm']}"]
    model = [MODELS.get(row["model"], row["model"]), *norm, *_others(row)]
    return {
        "Row": str(row["number"]),
        "Model": escape(" ".join(model)),
        "Quantizer": escape(row["quant"]),
        "Vector bits": str(row["vector_bits"]),
        "Trees": escape(row["trees"]),
        "Teacher": row["teacher"],
        "Seeds": str(row["seeds"]),
        "Pearson": spread(row, "pearson"),
        "Unseen": "–" if pd.isna(row["pearson_unseen"]) else f"{row['pearson_unseen']:.4f}",
        "Dev": f"{row['dev_pearson']:.4f}",
        "MSE": f"{row['mse']:.4f}",
        "Bytes": count(row["file_bytes"]),
    }
