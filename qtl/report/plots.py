"""The plots, as PNG bytes that depend on neither the clock nor the user's matplotlibrc."""

import io
import textwrap
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from qtl.report.formats import printable
from qtl.report.published import MODELS, RECIPES, quant_title

STYLE: Any = [
    "default",
    {
        "axes.grid": True,
        "axes.axisbelow": True,
        "axes.spines.right": False,
        "axes.spines.top": False,
        "axes.titlesize": 11,
        "figure.constrained_layout.use": True,
        "grid.color": "0.92",
        "legend.frameon": False,
        "savefig.dpi": 130,
        "text.parse_math": False,  # a $ in a user's name is just that
    },
]
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = {"none": "#222222", "bc": "#D55E00", "tc": "#E69F00", "bwn": "#0072B2", "twn": "#009E73"}
TEACHERS = {"no": ("gold pairs alone", "#0072B2", "o"), "yes": ("distilled", "#D55E00", "D")}
MARKERS = {"childsum": "o", "binary": "s"}
PANELS = {"paper": "paper: quantized matrices frozen", "standard": "standard: matrices trained"}
PEARSON = "Test Pearson (mean ± deviation over seeds)"


@style.context(STYLE)
def measured_against_published(cells: pd.DataFrame) -> bytes:
    figure, panels = _panels(cells, "published_pearson", "Measured against published, on SICK")
    values = cells[["pearson", "published_pearson"]]
    limits = values.min().min() - 0.04, values.max().max() + 0.04
    for axes in panels:
        axes.axline((0, 0), slope=1, color="0.6", linestyle="--", linewidth=1, zorder=1)
        axes.set(xlim=limits, ylim=limits, xlabel="Published Pearson (dashed: equal)")
    return _png(figure)


@style.context(STYLE)
def accuracy_against_cell_size(cells: pd.DataFrame, title: str) -> bytes:
    cells = cells.assign(cell_bytes=cells["bytes_codes"] + cells["bytes_scales"])
    figure, panels = _panels(cells, "cell_bytes", f"Accuracy against the cell's size, on {title}")
    for axes in panels:
        _bytes_axis(axes, "The cell in the saved file, without word vectors or head")
    return _png(figure)


@style.context(STYLE)
def accuracy_against_file_size(rows: pd.DataFrame, title: str, marks: dict[str, float]) -> bytes:
    """`rows` come best first, and their labels stand in that order beside the plot."""
    figure = Figure(figsize=(11, min(max(5.5, 0.3 * len(rows)), 60)))
    axes = figure.subplots()
    for (_, row), height in zip(rows.iterrows(), np.linspace(0.98, 0.02, len(rows)), strict=True):
        _, colour, marker = TEACHERS[row["teacher"]]
        _point(axes, row["file_bytes"], row, color=colour, marker=marker)
        label = textwrap.shorten(printable(row["label"]), 60, placeholder=" …")
        axes.text(1.03, height, label, transform=axes.transAxes, color=colour, va="center", size=9)
    lines = [
        axes.axhline(
            pearson, color="0.5", ls=dashes, lw=1, zorder=1, label=f"{name}: {pearson:.4f}"
        )
        for (name, pearson), dashes in zip(marks.items(), cycle(["--", ":"]))
    ]
    _number_points(axes, rows)
    _bytes_axis(axes, "The whole saved file")
    axes.margins(x=0.08)
    axes.set(ylabel=PEARSON, title=printable(f"Accuracy against file size, on {title}"))
    keys = [_key(label, color=c, marker=marker) for label, c, marker in TEACHERS.values()]
    figure.legend(handles=keys + lines, loc="outside lower center", ncols=len(keys + lines))
    return _png(figure)


def _number_points(axes: Axes, rows: pd.DataFrame) -> None:
    """Points too close for a number each share one label."""
    line_height = 0.028 * np.ptp(axes.get_ylim())
    while not rows.empty:
        x, y = rows[["file_bytes", "pearson"]].iloc[0]
        close = (rows["file_bytes"] / x).between(0.9, 1.1) & (y - rows["pearson"] <= line_height)
        near, rows = rows[close], rows[~close]
        axes.annotate(
            ", ".join(map(str, near["number"])),
            (near["file_bytes"].max(), near["pearson"].mean()),
            (7, 0),
            textcoords="offset points",
            size=9,
            va="center",
        )


def _panels(cells: pd.DataFrame, x: str, title: str) -> tuple[Figure, list[Axes]]:
    """The study's cells as Pearson against `x`, in a panel for each recipe."""
    figure = Figure(figsize=(11, 5.6))
    panels = list(figure.subplots(1, len(RECIPES), sharex=True, sharey=True, squeeze=False)[0])
    for axes, recipe in zip(panels, RECIPES, strict=True):
        measured = cells[(cells["recipe"] == recipe) & (cells["seeds"] > 0)]
        axes.set_title(PANELS[recipe] + (" (no runs)" if measured.empty else ""))
        for _, cell in measured.iterrows():
            colour = COLOURS[cell["quant"]]
            face = colour if cell["layernorm"] == "off" else "none"
            _point(axes, cell[x], cell, color=colour, marker=MARKERS[cell["model"]], mfc=face)
    panels[0].set_ylabel(PEARSON)
    keys = [_key(quant_title(quant), color=c, ls="-", lw=6) for quant, c in COLOURS.items()]
    keys += [_key(MODELS[model], marker=marker) for model, marker in MARKERS.items()]
    keys += [_key("hollow: with LayerNorm", marker="o", mfc="none")]
    figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    figure.suptitle(printable(title), fontsize=13)
    return figure, panels


def _point(axes: Axes, x: float, row: "pd.Series[Any]", **look: Any) -> None:
    deviation = None if pd.isna(row["pearson_sd"]) else row["pearson_sd"]
    axes.errorbar(x, row["pearson"], deviation, elinewidth=1, markeredgewidth=1.3, ms=6, **look)


def _key(label: str, **look: Any) -> Line2D:
    look = {"color": "0.4", "ls": "", "solid_capstyle": "butt"} | look
    return Line2D([], [], label=label, **look)


def _bytes_axis(axes: Axes, label: str) -> None:
    axes.set(xscale="log", xlabel=label)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(EngFormatter(unit="B"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def _png(figure: Figure) -> bytes:
    png = io.BytesIO()
    figure.savefig(png, format="png", metadata={"Software": None})
    return png.getvalue()
