"""A file of examples, which can be read again and again without being held in memory."""

import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from qtl.data.names import plain_name
from qtl.data.reading.columns import (
    SPLIT_NAMES,
    LayoutFinder,
    id_column,
    lines_of,
    split_column,
    used_columns,
)
from qtl.data.reading.dialect import Dialect, Wanted
from qtl.data.reading.formats import check_size, read_grids
from qtl.data.reading.header import find_header
from qtl.data.reading.targets import ScoreReader
from qtl.data.table import Row
from qtl.errors import QtlError, require

T = TypeVar("T")

MAX_CHARACTERS = 100_000  # of a text

_SURROGATE = re.compile("[\ud800-\udfff]")
_WHICH = {1: ("sentence",), 2: ("first sentence", "second sentence")}


class ExampleFile:
    """The rows under the header, and what each holds."""

    def __init__(self, path: Path | str, dialect: Dialect, wanted: Wanted) -> None:
        self.path, self.dialect = Path(path).expanduser(), dialect
        finder = LayoutFinder(self.path, dialect, wanted)
        reading = find_header(read_grids(self.path, dialect), finder)
        self._grid, header, self.layout = reading
        self._named = header is not None
        self._above, self.delimiter = reading.above, self._grid.delimiter
        self.has_title = self._grid.sample[0].line < self._above
        sample = [row for row in self._grid.sample if row.line > self._above]
        require(sample, f"{self.path}: the file has a header and no examples")

        if header:
            finder.check_nothing_is_missed(header, self.layout, sample)
        self.header = self._names(header) if header else self._made_up_names(sample, wanted)
        names = [*map(plain_name, self.header)]
        self._id, self._split = id_column(names), split_column(names, sample)
        self.scores = ScoreReader(dialect, map(self.target, sample), self.delimiter)
        require(
            self.layout.target is not None or not wanted.target_needed,
            f"{self.path}: no {'score' if wanted.task == 'scores' else 'score or label'} column is "
            f"among {self.header}. {dialect.naming(wanted)}",
        )

    def rows(self) -> Iterator[Row]:
        width = len(self.header)
        for row in self._grid.rows():
            check_size(self.path, row)
            if row.line <= self._above:
                continue
            if len(row.cells) > width and any(map(row.text, range(width, len(row.cells)))):
                raise self.fault(
                    row,
                    f"{len(row.cells)} cells, where {width} are expected. A cell that holds "
                    f"{self.delimiter!r} must be in double quotes, with its own doubled.",
                )
            yield row

    def each(self, read: Callable[[Row], T], rows: Iterable[Row]) -> list[T]:
        """What `read` makes of each row. Its errors get the file and the line."""
        found = []
        for row in rows:
            try:
                found.append(read(row))
            except QtlError as error:
                raise self.fault(row, error) from None
        return found

    def fault(self, row: Row, cause: object) -> QtlError:
        return QtlError(f"{self.path}, line {row.line}: {cause}")

    def sentences(self, row: Row) -> list[str]:
        which = _WHICH[len(self.layout.sentences)]
        texts = [_text(row, *place) for place in zip(self.layout.sentences, which, strict=True)]
        if self.layout.two_lines and len(texts := lines_of(texts[0])) != 2:
            raise QtlError(f"the cell with both sentences needs two lines, and has {len(texts)}")
        return texts

    def sentence_columns(self) -> list[str | int]:
        """As a user would name them."""
        names = [plain_name(name) if self._named else "" for name in self.header]
        return [names[c] if names[c][:1].isalpha() else c + 1 for c in self.layout.sentences]

    def target(self, row: Row) -> object:
        """The cell with the score or the label."""
        return None if self.layout.target is None else row.cell(self.layout.target)

    def id(self, row: Row) -> str:
        return "" if self._id is None else row.text(self._id)

    def split(self, row: Row) -> str | None:
        """Train, dev or test, if the file has a column that says so."""
        if self._split is None:
            return None
        text = row.text(self._split)
        if split := SPLIT_NAMES.get(plain_name(text)):
            return split
        raise QtlError(f"{self.header[self._split]!r} is {text[:40]!r}, not train, dev or test")

    def _names(self, header: Row) -> list[str]:
        names = [*map(header.text, range(max(len(header.cells), 1 + max(self.layout.columns))))]
        while len(names) > 1 + max(self.layout.columns) and not names[-1]:
            names.pop()
        return names

    def _made_up_names(self, sample: list[Row], wanted: Wanted) -> list[str]:
        width = 1 + max(*used_columns(sample), *self.layout.columns, 0)
        if self.dialect.columns or width > len(self.layout.columns) + 1:  # rows may be ragged
            width = max(len(row.cells) for row in self._grid.rows())
        usual = ["text"] if len(self.layout.sentences) == 1 else ["sentence1", "sentence2"]
        usual.append("label" if wanted.task == "labels" or self.layout.size == 1 else "score")
        names = dict(zip(self.layout.columns, usual, strict=False))
        return [names.get(column, f"column{column + 1}") for column in range(width)]


def _text(row: Row, column: int, which: str) -> str:
    text = row.text(column)
    if not text:
        raise QtlError(f"the {which} is empty or missing")
    if isinstance(row.cells[column], list | dict) or (
        not text.isascii() and _SURROGATE.search(text)
    ):
        raise QtlError(f"the {which}, {text[:40]!r}, is not a string of whole characters")
    if len(text) > MAX_CHARACTERS:
        raise QtlError(f"the {which} is over the limit of {MAX_CHARACTERS:,} characters")
    return text
