"""Files of sentence pairs: CSV, TSV and JSON Lines."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.atomic import write_atomically
from qtl.data.layout import NAMING_HINT, Columns, find_layout
from qtl.data.table import Row, Table, number
from qtl.data.text import read_text
from qtl.errors import QtlError, require

MAX_CHARACTERS = 100_000  # of a text
MAX_SCORE = 1e9
_SURROGATE = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class PairsFile:
    """Examples in the order of their file: pairs or single sentences, with scores or labels."""

    path: Path
    ids: tuple[str, ...]  # from an id column, or else counted from 1
    left: tuple[str, ...]
    right: tuple[str, ...]  # empty if the examples are single sentences
    scores: NDArray[np.float64]  # empty if the file has none
    lines: tuple[int, ...]
    labels: tuple[str, ...] = ()  # one for each example, in place of the scores

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def examples(self) -> list[tuple[str, ...]]:
        """Each example's one or two sentences."""
        return list(zip(*filter(None, (self.left, self.right)), strict=True))

    def select(self, rows: list[int]) -> "PairsFile":
        ids, left, right, labels = (
            tuple(texts[row] for row in rows) if texts else ()
            for texts in (self.ids, self.left, self.right, self.labels)
        )
        scores = self.scores[rows] if len(self.scores) else self.scores
        lines = tuple(self.lines[row] for row in rows)
        return PairsFile(self.path, ids, left, right, scores, lines, labels)

    def place(self, text: str) -> str | None:
        """The file and the first line that has this sentence."""
        rows = zip(self.lines, self.examples, strict=True)
        return next((f"{self.path}, line {line}" for line, texts in rows if text in texts), None)


def read_pairs(path: Path | str, columns: Columns | None = None, scored: bool = True) -> PairsFile:
    """Every row, or an error that names the line. Unless `scored`, the file may lack scores."""
    return read_pairs_and_table(path, columns, scored)[0]


def read_pairs_and_table(
    path: Path | str, columns: Columns | None, scored: bool
) -> tuple[PairsFile, Table]:
    """The pairs, and their rows with all other columns."""
    path = Path(path).expanduser()
    check_columns(columns, scored)
    table, layout = find_layout(path, read_text(path), columns)
    require(table.rows, f"{path}: the file has a header and no pairs")
    score = layout.score
    if not scored and score is not None and not any(row.text(score) for row in table.rows):
        score = None
    require(
        score is not None or not scored,
        f"{path}: no score column is among {list(table.header)}. {NAMING_HINT}",
    )
    ids, left, right, scores = [], [], [], []
    for count, row in enumerate(table.rows, start=1):
        try:
            left.append(_sentence(row, layout.left, "first"))
            right.append(_sentence(row, layout.right, "second"))
            if score is not None:
                scores.append(_score(row.text(score)))
        except QtlError as error:
            raise QtlError(f"{path}, line {row.line}: {error}") from None
        ids.append(str(count) if layout.id is None else row.text(layout.id) or str(count))
    lines = tuple(row.line for row in table.rows)
    return PairsFile(path, tuple(ids), tuple(left), tuple(right), np.array(scores), lines), table


def check_columns(columns: Columns | None, scored: bool) -> None:
    if columns is not None:
        require(
            len(set(columns)) == len(columns)
            and len(columns) in ((3,) if scored else (2, 3))
            and all(column > 0 if isinstance(column, int) else column for column in columns),
            f"the columns {list(columns)} are not two sentences and a score. {NAMING_HINT}",
        )


def write_pairs(
    path: Path | str, left: Sequence[str], right: Sequence[str], scores: Iterable[float]
) -> None:
    """Write pairs in the format of the path's suffix. Spaces around a text are not kept."""
    path = Path(path).expanduser()
    rows = [Row(0, cells) for cells in zip(left, right, map(float, scores), strict=True)]
    write_atomically(
        path, Table(("sentence1", "sentence2", "score"), rows, ",").encode(path.suffix)
    )


def _sentence(row: Row, column: int, which: str) -> str:
    text = row.text(column)
    if not text:
        raise QtlError(f"the {which} sentence is empty or missing")
    if not isinstance(row.cells[column], str) or _SURROGATE.search(text):
        raise QtlError(f"the {which} sentence, {text[:40]!r}, is not a string of whole characters")
    if len(text) > MAX_CHARACTERS:
        raise QtlError(f"the {which} sentence is over the limit of {MAX_CHARACTERS:,} characters")
    return text


def _score(cell: str) -> float:
    score = number(cell)
    if score is None:
        raise QtlError(
            f"the score {cell[:40]!r} is not a number" if cell else "the score is missing"
        )
    if abs(score) > MAX_SCORE:
        raise QtlError(f"the score {cell[:40]} is beyond the limit of ±{MAX_SCORE:,.0f}")
    return score
