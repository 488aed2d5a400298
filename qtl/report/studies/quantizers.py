"""Every quantizer on the child-sum cell, trained and applied after training."""

import pandas as pd

from qtl.report.formats import count, spread, subject
from qtl.report.pages import Output, Table, page
from qtl.report.runs import over_seeds
from qtl.report.studies import Report

RECIPES = {"standard": "Trained", "ptq": "Post-training"}
NORMS = {"off": "", "on": " + LayerNorm"}
ROW = ["quant", "layernorm", "recipe"]
COLUMNS = ["seeds", "pearson", "pearson_sd", "mse", "mse_sd", "cell_bits", "file_bytes"]
NOT_RUN = "–"

NOTE = f"""Test Pearson as the mean ± standard deviation over seeds, with the number of seeds in \
brackets. Trained is `recipe=standard`; post-training is `recipe=ptq`, which trains in full \
precision and quantizes afterwards. `none` is full precision, the reference. Bytes are those of \
the whole saved file, float32 word vectors included. {NOT_RUN} marks a combination with no run."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    return (
        (runs["model"] == "childsum") & runs["recipe"].isin(RECIPES) & runs["layernorm"].isin(NORMS)
    )


def render(runs: pd.DataFrame) -> Output:
    rows = over_seeds(runs, ROW)[COLUMNS].reset_index()
    # The reference first, then from the fewest bits to the most.
    bits = rows.groupby("quant")["cell_bits"].transform("min").mask(rows["quant"] == "none", 0)
    rows = rows.assign(bits=bits).sort_values(["bits", *ROW], ascending=[True, True, True, False])
    lines = [_line(group) for _, group in rows.groupby("quant", sort=False)]
    title = f"Quantizers on the child-sum Tree-LSTM, on {subject(runs)}"
    table = Table(lines, right=[f"Bytes{norm}" for norm in NORMS.values()])
    files = page("quantizers", title, table, NOTE, csv=rows[ROW + COLUMNS])
    return Output(str(files["quantizers.md"]), files)


def _line(rows: pd.DataFrame) -> dict[str, str]:
    line = {"Quantizer": rows["quant"].iloc[0]}
    line |= {how + norm: NOT_RUN for norm in NORMS.values() for how in [*RECIPES.values(), "Bytes"]}
    for _, row in rows[::-1].iterrows():  # so that the trained model's bytes are the ones shown
        norm = NORMS[row["layernorm"]]
        line[RECIPES[row["recipe"]] + norm] = f"{spread(row, 'pearson')} ({row['seeds']})"
        line[f"Bytes{norm}"] = count(row["file_bytes"])
    return line


REPORT = Report(covers, render, needs=["test_pearson", "test_mse"])
