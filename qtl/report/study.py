"""The study again: Tables I and II, the sizes, the claims and two plots."""

import pandas as pd

from qtl.report import plots
from qtl.report.claims import claims_page
from qtl.report.formats import Output, count, escape, page, spread, subject, table, to_csv
from qtl.report.published import CELL, MODELS, RECIPES, SICK, published, quant_title
from qtl.report.runs import PARTS, SIZES, over_seeds

TABLES = {"table1": ("Table I", "childsum"), "table2": ("Table II", "binary")}
SCORES = {"loss": "Loss", "pearson": "Pearson", "mse": "MSE"}

TABLE_NOTE = """Means ± standard deviations over seeds, on the test split. `standard` trains the \
quantized matrices and `paper` leaves them at their random start; full precision is the same runs \
under both. Seeds are counted as `paper` / `standard`."""
SIZE_NOTE = """The study's formula counts a cell's weights, biases and LayerNorm. The other \
columns are bytes of the saved model.safetensors, as means over the runs. Codes are the cell's \
matrices; Scales are its row scales, biases and LayerNorm."""


def covers(runs: pd.DataFrame) -> "pd.Series[bool]":
    return runs["recipe"].isin(RECIPES) & runs.set_index(CELL).index.isin(published().index)


def render(runs: pd.DataFrame) -> Output:
    title = subject(runs)
    by_recipe = {r: runs[(runs["recipe"] == r) | (runs["quant"] == "none")] for r in RECIPES}
    cells = pd.concat({r: _cells(of) for r, of in by_recipe.items()}, names=["recipe"])
    files: dict[str, str | bytes] = {"claims.md": claims_page(by_recipe, escape(title))}
    files["size.png"] = plots.accuracy_against_cell_size(cells.reset_index(), title)
    columns = ["seeds", *(score + part for score in SCORES for part in ("", "_sd"))]
    if runs["data"].iloc[0] == SICK:
        theirs = published().add_prefix("published_")
        cells, columns = cells.join(theirs).reorder_levels(["recipe", *CELL]), [*columns, *theirs]
        files["published.png"] = plots.measured_against_published(cells.reset_index())

    shown = []
    for name, (number, model) in TABLES.items():
        rows = cells.reset_index().query("model == @model")
        heading = f"# {number}: the {MODELS[model]} Tree-LSTM on {escape(title)}"
        views = {score: _view(rows, score) for score in ("pearson", "loss", "mse")}
        sections = [f"## {SCORES[score]}\n\n{view}" for score, view in views.items()]
        files[f"{name}.csv"] = to_csv(rows[["recipe", "quant", "layernorm", *columns]])
        files[f"{name}.md"] = page(heading, TABLE_NOTE, *sections)
        shown += [f"{heading}, test Pearson", views["pearson"]]

    sizes = _cells(runs)[SIZES].reset_index()
    files["sizes.csv"] = to_csv(sizes)
    files["sizes.md"] = page(f"# Model sizes on {escape(title)}", SIZE_NOTE, _size_view(sizes))
    return Output(page(*shown), files)


def _cells(runs: pd.DataFrame) -> pd.DataFrame:
    """The study's 18 cells in its order, those with no run included."""
    cells = over_seeds(runs, CELL).reindex(published().index)
    return cells.assign(seeds=cells["seeds"].fillna(0).astype(int))


def _view(rows: pd.DataFrame, score: str) -> str:
    lines = []
    for _, cell in rows.groupby(["quant", "layernorm"], sort=False):
        first = cell.iloc[0]
        line = {"Quantizer": quant_title(first["quant"]), "LayerNorm": first["layernorm"]}
        if f"published_{score}" in first:
            line["Published"] = f"{first[f'published_{score}']:#.4g}"
        line |= {RECIPES[row["recipe"]]: spread(row, score) for _, row in cell.iterrows()}
        lines.append(line | {"Seeds": " / ".join(map(str, cell["seeds"]))})
    return table(lines)


def _size_view(sizes: pd.DataFrame) -> str:
    numbers = {"Formula, bits": sizes["cell_bits"], "Formula, bytes": sizes["cell_bits"] // 8}
    numbers |= {part.capitalize(): sizes[f"bytes_{part}"] for part in PARTS}
    numbers["Whole file"] = sizes["file_bytes"]
    lines = [
        {"Cell": MODELS[model], "Quantizer": quant_title(quant), "LayerNorm": layernorm}
        | {heading: count(column.iloc[i]) for heading, column in numbers.items()}
        for i, (model, quant, layernorm) in enumerate(sizes[CELL].to_numpy())
    ]
    return table(lines, right=list(numbers))
