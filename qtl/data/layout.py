"""Finding the delimiter, the header and the columns of a file of pairs."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeAlias

from qtl.data.names import IDS, plain, usual_sentences
from qtl.data.table import DELIMITERS, MAX_COLUMNS, Row, Table, json_table, number, split_rows
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

Columns: TypeAlias = Sequence[str | int]  # two sentences and a score, by name or counted from 1

SAMPLE_ROWS = 50
NAMING_HINT = (
    "Name the columns, or count them from 1, as in data.columns=[a,b,score] "
    "(for qtl.predict, --columns a,b,score)."
)

_SCORES = [  # a column of the first kind wins over one of the second
    {"score", "relatedness", "relatednessscore", "similarity", "similarityscore", "sim"},
    {"gold", "goldscore", "rating", "label", "labels", "y"},
]


class Layout(NamedTuple):
    """Where each thing is, counted from 0."""

    left: int
    right: int
    score: int | None = None
    id: int | None = None


def find_layout(path: Path, text: str, columns: Columns | None) -> tuple[Table, Layout]:
    """The file's rows under their header, which is made up if there is none."""
    require(text.strip(), f"{path}: the file is empty")
    if DELIMITERS.get(path.suffix.lower(), ",") is None or re.match(r'[\s\[]*+\{\s*+"', text):
        table = json_table(path, text)
        header = Row(table.rows[0].line, table.header)
        if layout := _named(path, header, columns):
            return table, layout
        raise _unknown_columns(path, header, columns)

    samples = {mark: list(islice(split_rows(text, mark), SAMPLE_ROWS)) for mark in "\t;,|"}
    require(all(samples.values()), f"{path}: the file has only empty rows")
    delimiter = max(samples, key=lambda mark: _fit(samples[mark]))
    for mark in (delimiter, *samples):
        for above, row in enumerate(samples[mark]):
            layout = _named(path, row, columns)
            if _looks_like_a_pair(row) and (layout is None or layout.score is None):
                break  # it is neither the header nor a title that may be skipped
            if layout:
                if above:
                    log.info("%s: skipped the title above the header on line %d.", path, row.line)
                return _headed(path, _all_rows(path, text, mark)[above:], mark), layout
    return _headless(path, _all_rows(path, text, delimiter), delimiter, columns)


def _all_rows(path: Path, text: str, delimiter: str) -> list[Row]:
    rows = list(split_rows(text, delimiter))
    line, cells = rows[-1]
    require(len(cells) <= MAX_COLUMNS, f"{path}, line {line}: more than {MAX_COLUMNS:,} columns")
    return rows


def _named(path: Path, row: Row, columns: Columns | None) -> Layout | None:
    """The layout, if this row is the header."""
    names = [plain(cell) for cell in row.cells]

    def find(*wanted: str) -> int | None:
        found = [column for column, name in enumerate(names) if name in wanted]
        require(
            len(found) < 2,
            f"{path}, line {row.line}: only one of the columns "
            f"{', '.join(repr(row.text(column)) for column in found)} can be used. {NAMING_HINT}",
        )
        return found[0] if found else None

    def chosen(column: str | int) -> int | None:
        if isinstance(column, int):
            return column - 1 if column <= len(names) else None
        return row.cells.index(column) if row.cells.count(column) == 1 else find(plain(column))

    usual = usual_sentences(names, 2)
    if columns and (usual or any(isinstance(column, str) for column in columns)):
        if not all(isinstance(c, int) or plain(c) in names for c in columns):
            return None
        found = [chosen(column) for column in columns]
        if None in found:
            return None
    elif usual:
        scores = next((kind for kind in _SCORES if kind.intersection(names)), ())
        found = [find(usual[0]), find(usual[1]), find(*scores)]
    else:
        return None
    ids = (names.index(name) for name in IDS if name in names)
    return Layout(*(c for c in found if c is not None))._replace(id=next(ids, None))


def _headed(path: Path, rows: list[Row], delimiter: str) -> Table:
    names = [str(cell) for cell in rows[0].cells]
    while not names[-1]:
        names.pop()
    _check_widths(path, rows, len(names), delimiter)
    return Table(names, rows[1:], delimiter)


def _headless(
    path: Path, rows: list[Row], delimiter: str, columns: Columns | None
) -> tuple[Table, Layout]:
    sample = rows[:SAMPLE_ROWS]
    filled = Counter(column for row in sample for column, cell in enumerate(row.cells) if cell)
    used = sorted(column for column, count in filled.items() if 2 * count >= len(sample))
    scores = [column for column in used if _holds_scores(sample, column)]
    texts = [column for column in used if not _holds_numbers(sample, column)]
    width = 1 + max(used, default=0)

    if columns:
        places = [column - 1 for column in columns if isinstance(column, int)]
        if len(places) < len(columns) or max(places) > max(filled):
            raise _unknown_columns(path, rows[0], columns)
        layout, width = Layout(*places), max(len(row.cells) for row in rows)
    elif used[:7] == [*range(7)] and 4 in scores and texts[:2] == [0, 1] and 6 in texts:
        # The STS Benchmark: genre, file, year, number, score, two sentences, and at times credits.
        layout, width = Layout(5, 6, 4), max(len(row.cells) for row in rows)
    elif len(used) == 3 and not _holds_numbers(sample, used[0]):
        layout = Layout(*used)
    elif len(texts) == 2 and len(used) == 2 + len(scores) <= 3:
        layout = Layout(*texts, *scores)
    else:
        raise _unknown_columns(path, rows[0], columns)
    unscored = layout.score is not None and number(rows[0].text(layout.score)) is None
    if unscored or rows[0].cells[:2] == ["0", "1"]:  # pandas numbers the columns that have no name
        raise QtlError(
            f"{path}, line {rows[0].line}: {_shown(rows[0])} is neither a scored pair nor a header "
            f"with usual names, such as sentence1, sentence2 and score. {NAMING_HINT}"
        )
    _check_widths(path, rows, width, delimiter)
    names = dict(zip(layout, ("sentence1", "sentence2", "score"), strict=False))
    header = [names.get(column, f"column{column + 1}") for column in range(width)]
    return Table(header, rows, delimiter), layout


def _holds_numbers(sample: list[Row], column: int) -> bool:
    return 2 * sum(number(row.text(column)) is not None for row in sample) >= len(sample)


def _holds_scores(sample: list[Row], column: int) -> bool:
    """Whole numbers that never repeat may be ids."""
    cells = [row.text(column) for row in sample]
    ids = all(map(str.isdecimal, cells)) and len(set(cells)) == len(cells)
    return _holds_numbers(sample, column) and not ids


def _looks_like_a_pair(row: Row) -> bool:
    cells = [str(cell) for cell in row.cells if cell]
    return len(cells) >= 3 and any(number(cell) is not None for cell in cells)


def _fit(sample: list[Row]) -> float:
    """How well a delimiter splits these rows: into scored pairs, or at least into two cells."""
    widths = [sum(map(bool, row.cells)) for row in sample]
    fits = (
        1 + _looks_like_a_pair(row) for row, width in zip(sample, widths, strict=True) if width >= 2
    )
    return sum(fits) / len(sample)


def _check_widths(path: Path, rows: list[Row], width: int, delimiter: str) -> None:
    for row in rows:
        if any(row.cells[width:]):
            raise QtlError(
                f"{path}, line {row.line}: {len(row.cells)} cells, where {width} are expected. "
                f"A cell that holds {delimiter!r} must be in double quotes, with its own doubled."
            )


def _unknown_columns(path: Path, first: Row, columns: Columns | None) -> QtlError:
    sought = f"the columns {list(columns)}" if columns else "two sentences and a score"
    return QtlError(
        f"{path}, line {first.line}: cannot find {sought} in {_shown(first)}. {NAMING_HINT}"
    )


def _shown(row: Row) -> str:
    return repr([row.text(column)[:40] for column in range(min(len(row.cells), 12))])
