"""A file as rows of cells, whatever its format."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path

from qtl.data.reading.delimited import MAX_ROW, quotes_its_cells, split_rows
from qtl.data.reading.dialect import Dialect
from qtl.data.table import DELIMITERS, MAX_COLUMNS, Row, batches
from qtl.data.text import check_file, read_blocks
from qtl.errors import QtlError, require

PARQUET, WORKBOOKS = (".parquet", ".pq"), (".xlsx", ".xlsm")
_TOP_ROWS = 50


@dataclass(frozen=True, eq=False)
class Grid:
    """One way to cut a file into rows. Each call of `rows` starts afresh."""

    rows: Callable[[], Iterable[Row]]
    delimiter: str | None  # to write them with; None for JSON Lines
    keys: Sequence[str] | None = None  # the names of the columns, where no row holds them

    @cached_property
    def sample(self) -> list[Row]:
        """The first rows, from which the columns are told."""
        return next(batches(self.rows()), [])

    @cached_property
    def top(self) -> list[Row]:
        """The first of those, among which a header may be."""
        return next(batches(islice(self.rows(), _TOP_ROWS)), [])


def read_grids(path: Path, given: Dialect | None = None) -> list[Grid]:
    """The ways to read the file: one for each delimiter, if it has delimiters."""
    check_file(path)
    suffix, dialect = path.suffix.lower(), given or Dialect()
    if suffix in WORKBOOKS:
        from qtl.data.reading.frames import read_workbook  # pandas is slow to import

        _refuse(path, dialect, "encoding")
        return [Grid(partial(iter, read_workbook(path, dialect)), ",")]
    _refuse(path, dialect, "sheet")
    if suffix in PARQUET:
        from qtl.data.reading.frames import read_parquet

        _refuse(path, dialect, "encoding", "header")
        keys, rows = read_parquet(path)
        return [Grid(partial(iter, rows), ",", keys)]

    advice = f" If all of it is in another encoding, add {dialect.flag('encoding', 'NAME')}."
    blocks = partial(read_blocks, path, dialect.encoding, advice if given else "")
    start = next(filter(None, map(str.lstrip, blocks())), "")
    require(start, f"{path}: the file is empty")
    if DELIMITERS.get(suffix, ",") is None or re.match(r'[\s\[]*+\{\s*+"', start):
        _refuse(path, dialect, "header")
        return [_json_lines(path, blocks)]
    quoted_tsv = cache(lambda: quotes_its_cells(blocks()))

    def split(delimiter: str) -> Iterator[Row]:
        return split_rows(blocks(), delimiter, delimiter != "\t" or quoted_tsv())

    return [Grid(partial(split, delimiter), delimiter) for delimiter in "\t;,|"]


def check_size(path: Path, row: Row) -> None:
    if row.size > MAX_ROW:
        raise QtlError(f"{path}, line {row.line}: over the limit of {MAX_ROW:,} characters a row")
    if len(row.cells) > MAX_COLUMNS:
        raise QtlError(f"{path}, line {row.line}: more than {MAX_COLUMNS:,} columns")


def _refuse(path: Path, dialect: Dialect, *settings: str) -> None:
    for name in settings:
        value = getattr(dialect, name)
        require(value is None, f"{path}: {dialect.flag(name, value)} does not apply to this format")


def _json_lines(path: Path, blocks: Callable[[], Iterator[str]]) -> Grid:
    """An object a line. The keys of them all are the columns."""

    def records() -> Iterator[tuple[Row, dict[str, object]]]:
        for row in split_rows(blocks(), None, quoted=False):
            check_size(path, row)
            try:
                record, cause = json.loads(row.text(0)), ""
            except (ValueError, RecursionError) as error:
                record, cause = None, f" ({getattr(error, 'msg', error)})"
            if not isinstance(record, dict):
                raise QtlError(
                    f"{path}, line {row.line}: JSON Lines has one whole object on each line, and "
                    f"no array{cause}"
                )
            yield row, record

    keys: dict[str, None] = {}
    for row, record in records():
        if not record.keys() <= keys.keys():
            keys.update(dict.fromkeys(record))
            check_size(path, Row(row.line, [*keys], sum(map(len, keys))))

    def rows() -> Iterator[Row]:
        return (Row(row.line, [*map(record.get, keys)], row.size) for row, record in records())

    return Grid(rows, None, list(keys))
