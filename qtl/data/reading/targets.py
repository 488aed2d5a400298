"""Cells to scores and labels."""

import re
from collections.abc import Iterable

from qtl.data.reading.dialect import Dialect
from qtl.data.table import as_text, number, plain_digits
from qtl.errors import QtlError, require

MAX_SCORE = 1e9
MISSING_LABELS = frozenset({"", "n/a", "#n/a", "nan", "null", "-", "?"})
MISSING_SCORES = MISSING_LABELS | {"na", "none"}  # which can be labels

_MARKS = {"point": ".", "comma": ","}
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,000: one, or a thousand
_GROUPED = re.compile(r"([+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\2\d{3})*)((?!\2)[.,]\d*)?")


class ScoreReader:
    """Reads the scores of one column, whose first cells show how it writes them."""

    def __init__(self, dialect: Dialect, sample: Iterable[object], delimiter: str | None) -> None:
        texts = (plain_digits(cell) for cell in sample if isinstance(cell, str))
        clear = "".join(t for t in texts if number(t) is not None and not _EITHER_WAY.fullmatch(t))
        shown = {mark for mark in ".," if mark in clear} or {"," if delimiter == ";" else "."}
        self._dialect, self._marks = dialect, shown

    def read(self, cell: object) -> float | None:
        """The score, or None if the cell says that there is none."""
        text = as_text(cell)
        if text.casefold() in MISSING_SCORES:
            return None
        score = self._number(plain_digits(text)) if isinstance(cell, str) else number(text)
        if score is None:
            raise QtlError(f"the score {text[:40]!r} is not a number")
        if abs(score) > MAX_SCORE:
            raise QtlError(f"the score {text[:40]} is beyond the limit of ±{MAX_SCORE:,.0f}")
        return score

    def _number(self, text: str) -> float | None:
        grouped, decimal = _GROUPED.fullmatch(text), self._dialect.decimal
        if decimal:
            if grouped and grouped[2] != _MARKS[decimal]:
                text = text.replace(grouped[2], "")
            require(
                number(text) is None or not set(text) & set(".,") - {_MARKS[decimal]},
                f"the score {text[:40]!r} has no decimal {decimal}",
            )
        elif grouped and not (_EITHER_WAY.fullmatch(text) and self._marks == {grouped[2]}):
            flag = self._dialect.flag
            raise QtlError(
                f"the {grouped[2]!r} in the score {text[:40]!r} may separate thousands. Say how "
                f"decimals are written, with {flag('decimal', 'point')} (1,000.5) or "
                f"{flag('decimal', 'comma')} (1.000,5)."
            )
        return number(text)


def label_of(cell: object) -> str:
    """The cell's text. A whole number that a spreadsheet saved as 1.0 is the label 1."""
    return re.sub(r"\A([+-]?\d+)[.,]0{1,2}\Z", r"\1", as_text(cell))


def missing(kind: str, text: str, dialect: Dialect) -> QtlError:
    cause = f"the {kind} is missing"
    if text:
        cause = f"the {kind} {text!r} is not a number" if kind == "score" else f"{cause} ({text!r})"
    return QtlError(f"{cause}. To skip such rows, add {dialect.flag('skip_unscored', True)}.")
