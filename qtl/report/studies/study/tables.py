"""Tables I and II, and the sizes."""

import pandas as pd

from qtl.report.formats import count, spread
from qtl.report.pages import Files, Output, Table, markdown, page
from qtl.report.runs import PARTS, SIZES, over_seeds
from qtl.report.studies.study.published import CELL, MODELS, RECIPES, published, quant_title

TABLES = {"table1": ("Table I", "childsum"), "table2": ("Table II", "binary")}
SCORES = {"loss": "Loss", "pearson": "Pearson", "mse": "MSE"}

TABLE_NOTE = """Means ± standard deviations over seeds, on the test split. `standard` trains the \
quantized matrices and `paper` leaves them at their random start; full precision is the same runs \
under both. Seeds are counted as `paper` / `standard`."""
SIZE_NOTE = """The study's formula counts a cell's weights, biases and LayerNorm. The other \
columns are bytes of the saved model.safetensors, as means over the runs. Codes are the cell's \
matrices; Scales are its row scales, biases and LayerNorm."""


def score_tables(cells: pd.DataFrame, subject: str) -> Output:
    """`cells` has a row for each recipe and cell, with the published scores if there are any."""
    columns = ["seeds", *(score + part for score in SCORES for part in ("", "_sd"))]
    columns += [name for name in cells.columns if name.startswith("published_")]
    files, shown = Files(), []
    for name, (number, model) in TABLES.items():
        rows = cells[cells["model"] == model]
        title = f"{number}: the {MODELS[model]} Tree-LSTM on {subject}"
        views = [_view(rows, score, SCORES[score]) for score in ("pearson", "loss", "mse")]
        figures = rows[["recipe", "quant", "layernorm", *columns]]
        files |= page(name, title, TABLE_NOTE, *views, csv=figures)
        shown.append(markdown(f"{title}, test Pearson", _view(rows, "pearson")))
    return Output("\n".join(shown), files)


def size_table(runs: pd.DataFrame, subject: str) -> Files:
    sizes = cells_of(runs)[SIZES].reset_index()
    return page("sizes", f"Model sizes on {subject}", SIZE_NOTE, _size_view(sizes), csv=sizes)


def cells_of(runs: pd.DataFrame) -> pd.DataFrame:
    """The study's 18 cells in its order, those with no run included."""
    cells = over_seeds(runs, CELL).reindex(published().index)
    return cells.assign(seeds=cells["seeds"].fillna(0).astype(int))


def _view(rows: pd.DataFrame, score: str, title: str = "") -> Table:
    lines = []
    for _, cell in rows.groupby(["quant", "layernorm"], sort=False):
        first = cell.iloc[0]
        line = {"Quantizer": quant_title(first["quant"]), "LayerNorm": first["layernorm"]}
        if f"published_{score}" in first:
            line["Published"] = f"{first[f'published_{score}']:#.4g}"
        line |= {RECIPES[row["recipe"]]: spread(row, score) for _, row in cell.iterrows()}
        lines.append(line | {"Seeds": " / ".join(map(str, cell["seeds"]))})
    return Table(lines, title)


def _size_view(sizes: pd.DataFrame) -> Table:
    numbers = {"Formula, bits": sizes["cell_bits"], "Formula, bytes": sizes["cell_bits"] // 8}
    numbers |= {part.capitalize(): sizes[f"bytes_{part}"] for part in PARTS}
    numbers["Whole file"] = sizes["file_bytes"]
    lines = [
        {"Cell": MODELS[model], "Quantizer": quant_title(quant), "LayerNorm": layernorm}
        | {heading: count(column.iloc[i]) for heading, column in numbers.items()}
        for i, (model, quant, layernorm) in enumerate(sizes[CELL].to_numpy())
    ]
    return Table(lines, right=list(numbers))
