"""The study's two plots, from a row for each recipe and cell."""

from itertools import product
from typing import Any

import pandas as pd

from qtl.report.pages import Files
from qtl.report.plots import Panel, Point, against_size, in_rows
from qtl.report.studies.study.published import MODELS, short_title

RECIPES = {"paper": "paper: quantized matrices frozen", "standard": "standard: matrices trained"}
NORMS = {"off": "without LayerNorm", "on": "with LayerNorm (LN)"}
PEARSON = "Test Pearson (mean ± deviation over seeds)"


def against_published(cells: pd.DataFrame) -> Files:
    panels = []
    for model, title in MODELS.items():
        rows = [cell for _, cell in cells[cells["model"] == model].iterrows()]
        theirs = {
            _name(c): Point(_name(c), c["published_pearson"], series="published") for c in rows
        }
        ours = [_point(cell, RECIPES[cell["recipe"]]) for cell in rows if cell["seeds"]]
        panels.append(Panel([*theirs.values(), *ours], title))
    return in_rows("published", "Measured against published, on SICK", panels, PEARSON, columns=2)


def against_cell_size(cells: pd.DataFrame, subject: str) -> Files:
    """Full precision is a line, as its size would crowd the others into a corner."""
    panels = []
    for model, recipe in product(MODELS, RECIPES):
        of_panel = (cells["model"] == model) & (cells["recipe"] == recipe) & (cells["seeds"] > 0)
        rows = [cell for _, cell in cells[of_panel].iterrows()]
        points = [_point(c, NORMS[c["layernorm"]]) for c in rows if c["quant"] != "none"]
        levels = {
            f"full precision, {cell['cell_bytes'] / 1000:,.0f} kB": cell["pearson"]
            for cell in rows
            if cell["quant"] == "none"
        }
        panels.append(Panel(points, f"{MODELS[model]}, {RECIPES[recipe]}", levels))
    title = f"Accuracy against the cell's size, on {subject}"
    size = "The cell in the saved file, without word vectors or head"
    return against_size("size", title, panels, PEARSON, size, columns=2)


def _name(cell: "pd.Series[Any]") -> str:
    return short_title(cell["quant"], cell["layernorm"])


def _point(cell: "pd.Series[Any]", series: str) -> Point:
    return Point(_name(cell), cell["pearson"], cell["pearson_sd"], cell["cell_bytes"], series)
