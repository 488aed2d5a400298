"""Plots as PNG and PDF, which depend on neither the clock nor the user's matplotlibrc."""

import io
import math
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import EngFormatter, LogLocator, NullFormatter

from qtl.report.formats import printable
from qtl.report.labels import Mark, label_marks
from qtl.report.pages import Files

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
        "pdf.fonttype": 42,  # publishers refuse Type 3
        "savefig.dpi": 130,
        "text.parse_math": False,  # a $ in a user's name is just that
    },
]
# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#222222"]
MARKERS = "oDs^vP"
WIDTH = 11  # inches
MARKER = 5.5  # points
LABEL = 8.5  # points
LEVEL: dict[str, Any] = {"color": "0.55", "ls": "--", "lw": 1, "zorder": 1}
TO_THE_RIGHT: Any = {"xytext": (6, 0), "textcoords": "offset points", "size": LABEL, "va": "center"}

Looks = Mapping[str, Mapping[str, Any]]  # of each series


@dataclass(frozen=True)
class Point:
    label: str
    score: float
    error: float = math.nan  # half the length of its bar
    size: float = math.nan  # in bytes
    series: str = ""  # its name in the key, which gives it a colour and a marker


@dataclass(frozen=True)
class Panel:
    points: Sequence[Point]
    title: str = ""
    levels: Mapping[str, float] = field(default_factory=dict)  # scores drawn as labelled lines


@style.context(STYLE)
def against_size(
    name: str, title: str, panels: Sequence[Panel], score: str, size: str, columns: int = 1
) -> Files:
    """Scores against bytes, with each point's label beside it. `score` and `size` name the axes."""
    rows = math.ceil(len(panels) / columns)
    figure, grid, looks = _figure(title, panels, columns, height=3 + 3.3 * rows, sharex=True)
    sizes = [point.size for panel in panels for point in panel.points]
    for axes, panel in zip(grid, panels, strict=True):
        for point in panel.points:  # sets the limits, on which the points' places depend
            reach = np.nan_to_num(point.error)
            axes.plot([point.size] * 2, [point.score - reach, point.score + reach], ls="")
        for label, level in panel.levels.items():
            line = axes.axhline(level, **LEVEL)
            axes.annotate(_wrapped(label, 16), (1, 0.5), xycoords=line, color="0.4", **TO_THE_RIGHT)
        if sizes and max(sizes) > 5 * min(sizes):
            axes.set_xscale("log")
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
            axes.xaxis.set_minor_formatter(NullFormatter())
        else:
            axes.locator_params("x", nbins=6)
        axes.xaxis.set_major_formatter(EngFormatter(unit="B"))
        axes.margins(x=0.2, y=0.1)
    for axes in grid[-columns:]:
        axes.set_xlabel(size)
    figure.supylabel(score, size=10)
    figure.draw_without_rendering()
    figure.set_layout_engine("none")
    for axes, panel in zip(grid, panels, strict=True):
        axes.set(xlim=axes.get_xlim(), ylim=axes.get_ylim())
        _draw_labelled(axes, replace(panel, points=_side_by_side(axes, panel.points)), looks)
    return _files(name, figure)


@style.context(STYLE)
def in_rows(name: str, title: str, panels: Sequence[Panel], score: str, columns: int = 1) -> Files:
    """A row for each label, in which each series has a line of its own: no marker hides another."""
    lines = max(len(panel.points) for panel in panels) * math.ceil(len(panels) / columns)
    figure, grid, looks = _figure(title, panels, columns, height=2 + 0.22 * lines, sharex=False)
    for axes, panel in zip(grid, panels, strict=True):
        labels = list(dict.fromkeys(point.label for point in panel.points))
        for point in panel.points:
            row = [other.series for other in panel.points if other.label == point.label]
            line = (row.index(point.series) + 1) / (len(row) + 1)
            height, look = labels.index(point.label) + line, looks[point.series]
            axes.errorbar(point.score, height, xerr=point.error, elinewidth=1, **look)
            end = point.score + np.nan_to_num(point.error), height
            axes.annotate(f"{point.score:z.3f}", end, color=look["color"], **TO_THE_RIGHT)
        for level in panel.levels.values():
            axes.axvline(level, **LEVEL)
        axes.set_yticks(np.arange(len(labels)) + 0.5, map(printable, labels))
        axes.set_yticks(range(len(labels) + 1), minor=True)
        axes.grid(visible=False, axis="y")
        axes.grid(axis="y", which="minor", color="0.8")
        axes.tick_params(axis="y", which="both", length=0)
        axes.margins(x=0.13)
        axes.set(ylim=(max(len(labels), 1), 0), xlabel=score)
    return _files(name, figure)


def _figure(
    title: str, panels: Sequence[Panel], columns: int, height: float, sharex: bool
) -> tuple[Figure, list[Axes], Looks]:
    figure, grid = Figure(figsize=(WIDTH, min(height, 60))), list[Axes]()
    for place, panel in enumerate(panels, start=1):
        first = grid[0] if grid and sharex else None
        grid.append(
            figure.add_subplot(math.ceil(len(panels) / columns), columns, place, sharex=first)
        )
        grid[-1].set_title(printable(panel.title) + ("" if panel.points else " (no runs)"))
    series = dict.fromkeys(point.series for panel in panels for point in panel.points)
    looks: Looks = {
        name: {"color": colour, "marker": marker, "ms": MARKER, "ls": ""}
        for name, colour, marker in zip(series, cycle(COLOURS), cycle(MARKERS))
    }
    if keys := [Line2D([], [], label=printable(n), **look) for n, look in looks.items() if n]:
        figure.legend(handles=keys, loc="outside lower center", ncols=len(keys))
    figure.suptitle(printable(title), fontsize=13)
    return figure, grid, looks


def _side_by_side(axes: Axes, points: Sequence[Point]) -> list[Point]:
    """Move a point that would hide another sideways, by at most two markers' widths."""
    width = 1.4 * MARKER * axes.figure.dpi / 72
    taken, moved = np.empty((0, 2)), []
    for point in points:
        places = axes.transData.transform((point.size, point.score)) + np.outer(
            [0, 0.5, -0.5, 1, -1, 1.5, -1.5, 2, -2], [width, 0]
        )
        free = (p for p in places if (np.linalg.norm(taken - p, axis=1) > 0.99 * width).all())
        taken = np.vstack([taken, next(free, places[0])])
        moved.append(replace(point, size=axes.transData.inverted().transform(taken[-1])[0]))
    return moved


def _draw_labelled(axes: Axes, panel: Panel, looks: Looks) -> None:
    marks = []
    for point in panel.points:
        look, reach = looks[point.series], np.nan_to_num(point.error)
        axes.errorbar(point.size, point.score, point.error, elinewidth=1, **look)
        marks.append(Mark(point.size, point.score, reach, _wrapped(point.label, 36), look["color"]))
    label_marks(axes, marks, list(panel.levels.values()), LABEL)


def _wrapped(label: str, width: int) -> str:
    return textwrap.fill(printable(label), width, max_lines=4)


def _files(name: str, figure: Figure) -> Files:
    anonymous = {"png": ["Software"], "pdf": ["Creator", "Producer", "CreationDate"]}
    files: Files = {}
    for kind, fields in anonymous.items():
        figure.savefig(file := io.BytesIO(), format=kind, metadata=dict.fromkeys(fields))
        files[f"{name}.{kind}"] = file.getvalue()
    return files
