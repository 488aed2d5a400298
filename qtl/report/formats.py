"""Markdown and CSV in which users' text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from tabulate import tabulate

from qtl.data.table import FORMULA
from qtl.report.published import SICK

MISSING = "missing"


@dataclass(frozen=True)
class Output:
    """What a report prints, and its files by name."""

    shown: str
    files: Mapping[str, str | bytes]


def data_title(name: str) -> str:
    return {SICK: "SICK", "demo": "the synthetic demo data"}.get(name, name)


def subject(runs: pd.DataFrame) -> str:
    """The data set of stock runs, with the inputs that stood in for the stock ones, if any."""
    data, changed = runs[["data", "changed"]].iloc[0]
    return data_title(data) + (f" ({changed})" if changed else "")


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def escape(text: str) -> str:
    """`text` as Markdown that shows just that. An underscore inside a word needs no escape."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def spread(row: "pd.Series[Any]", score: str) -> str:
    """`0.8612 ± 0.0031`; the mean alone for one seed."""
    mean, deviation = row[score], row[f"{score}_sd"]
    if pd.isna(mean):
        return MISSING
    return f"{mean:.4f}" if pd.isna(deviation) else f"{mean:.4f} ± {deviation:.4f}"


def count(number: Any) -> str:
    return MISSING if pd.isna(number) else f"{int(number):,}"


def table(rows: Iterable[Mapping[str, str]], right: Sequence[str] = ()) -> str:
    """A Markdown table that is aligned in a terminal too. `right` names the columns set right."""
    rows = list(rows)
    sides = ["right" if heading in right else "left" for heading in rows[0]]
    return str(tabulate(rows, "keys", "pipe", disable_numparse=True, colalign=sides))


def page(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks)) + "\n"


def to_csv(frame: pd.DataFrame, float_format: str | None = "%.6f") -> str:
    """Text that a spreadsheet would evaluate gets a leading apostrophe."""
    guarded = frame.replace(f"^(?={FORMULA.pattern})", "'", regex=True)
    return guarded.to_csv(index=False, float_format=float_format, lineterminator="\n")
