"""Figures as text, and users' text kept as text in Markdown, LaTeX and CSV."""

import re
from collections.abc import Iterable, Mapping
from itertools import cycle
from typing import Any

import pandas as pd

from qtl.data.source import BUILT_IN_NAMES
from qtl.data.table import FORMULA

MISSING = "missing"
SICK = "sick"

_DATA_TITLES = {SICK: "SICK", "sick_entailment": "SICK entailment", "stsb": "the STS Benchmark"}
_DATA_TITLES |= {"sst": "SST"}
_METRIC_TITLES = {"mse": "MSE", "auc": "AUC", "macro_f1": "Macro F1"}
_LATEX = {mark: f"\\{mark}" for mark in "#$%&_{}"} | {mark: f"{{{mark}}}" for mark in "[*"}
_LATEX |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "`": r"\`{}", "–": "--"}
_LATEX |= {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$"}


class Markup(str):
    """A report's own words, in which `code` and **bold** count. Any other string is plain text."""


def data_title(name: str) -> str:
    synthetic = name in BUILT_IN_NAMES and name.startswith("demo")
    return f"the synthetic {name} data" if synthetic else _DATA_TITLES.get(name, name)


def metric_title(name: str) -> str:
    return _METRIC_TITLES.get(name, name.replace("_", " ").capitalize())


def subject(runs: pd.DataFrame) -> str:
    """The data set of stock runs, with the inputs that stood in for the stock ones, if any."""
    data, changed = runs[["data", "changed"]].iloc[0]
    return data_title(data) + (f" ({changed})" if changed else "")


def spread(row: "pd.Series[Any] | Mapping[str, Any]", score: str) -> str:
    """`0.8612 ± 0.0031`, the mean and the deviation; the mean alone for one seed."""
    mean, deviation = row[score], row[f"{score}_sd"]
    if pd.isna(mean):
        return MISSING
    return f"{mean:.4f}" if pd.isna(deviation) else f"{mean:.4f} ± {deviation:.4f}"


def count(number: Any) -> str:
    return MISSING if pd.isna(number) else f"{int(number):,}"


def bullets(lines: Iterable[str]) -> str:
    """A list of these lines of Markdown."""
    return "\n".join(f"- {line}" for line in lines)


def printable(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def to_markdown(text: str) -> str:
    """An underscore inside a word needs no escape."""
    if isinstance(text, Markup):
        return text
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))


def to_latex(text: str) -> str:
    if not isinstance(text, Markup):
        return _plain_latex(text)
    forms = cycle(["%s", r"\textbf{%s}", r"\texttt{%s}"])
    parts = re.split(r"\*\*(.*?)\*\*|`(.*?)`", text)
    return "".join(form % _plain_latex(p) for p, form in zip(parts, forms, strict=False) if p)


def _plain_latex(text: str) -> str:
    escaped = "".join(_LATEX.get(letter, letter) for letter in printable(text))
    return re.sub(r"(?<![^\s(])-(?=\d)", "$-$", escaped)


def to_csv(frame: pd.DataFrame, float_format: str | None = "%.6f") -> str:
    """Text that a spreadsheet would evaluate gets a leading apostrophe."""
    guarded = frame.replace(f"^(?={FORMULA.pattern})", "'", regex=True)
    return guarded.to_csv(index=False, float_format=float_format, lineterminator="\n")
