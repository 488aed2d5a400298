"""Rows of cells, whatever they mean, and how they are written as CSV, TSV and JSON Lines."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Final, NamedTuple

MAX_COLUMNS = 1000
DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}

_NUMBER = re.compile(r"[+-]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][+-]?\d++)?")
# A spreadsheet runs a cell that starts so. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*+[=+\-@\t\r]")
_BATCH_ROWS, _BATCH_CHARACTERS = 4096, 2**18


class Row(NamedTuple):
    line: int  # where it starts
    cells: Sequence[object]  # stripped strings, or JSON's values
    size: int = 0  # in characters, where it comes from a text file

    def cell(self, column: int) -> object:
        return self.cells[column] if column < len(self.cells) else None

    def text(self, column: int) -> str:
        return as_text(self.cell(column))


@dataclass(frozen=True, eq=False)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]
    delimiter: str | None  # None for JSON Lines

    def encode(self, suffix: str = "") -> bytes:
        """The table as UTF-8, in the format that the suffix stands for, or else in its own."""
        rows = [self.header, *(row.cells for row in self.rows)]
        delimiter = DELIMITERS.get(suffix.lower(), self.delimiter)
        return b"".join(encode_rows(rows, delimiter, any(map(has_line_break, rows))))


def encode_rows(
    rows: Iterable[Sequence[object]], delimiter: str | None, line_breaks: bool
) -> Iterator[bytes]:
    """A header and the rows after it, in UTF-8. Say whether any cell has a line break."""
    rest = iter(rows)
    header = next(rest)
    if delimiter is None:
        for cells in rest:
            record = json.dumps(dict(zip(header, cells, strict=False)), ensure_ascii=False)
            yield f"{record}\n".encode(errors="backslashreplace")
        return
    # Only in a file that is quoted throughout can a line break in a cell be trusted.
    quoting: Final = csv.QUOTE_ALL if line_breaks else csv.QUOTE_MINIMAL
    out = io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=quoting)
    for cells in chain([header], rest):
        writer.writerow(map(_inert, cells))
        yield out.getvalue().encode(errors="backslashreplace")
        out.seek(0)
        out.truncate()


def batches(rows: Iterable[Row]) -> Iterator[list[Row]]:
    """Runs of rows that take little memory, however long or short each row is."""
    batch, size = [], 0
    for row in rows:
        batch.append(row)
        size += row.size
        if len(batch) == _BATCH_ROWS or size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def has_line_break(cells: Iterable[object]) -> bool:
    return any(isinstance(cell, str) and ("\n" in cell or "\r" in cell) for cell in cells)


def as_text(cell: object) -> str:
    if isinstance(cell, str):
        return cell.strip()
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def plain_digits(cell: str) -> str:
    """The cell with a number's signs, digits and spaces in ASCII."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("−", "-")


def number(cell: str) -> float | None:
    """The cell's value, written with a decimal point or a decimal comma."""
    cell = plain_digits(cell)
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def unguard(cell: str) -> str:
    """The cell without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def _inert(cell: object) -> str:
    text = as_text(cell)
    return f"'{text}" if FORMULA.match(text) and number(text) is None else text
