"""Rows of cells in CSV, TSV and JSON Lines, whatever they mean."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Final, NamedTuple

from qtl.errors import QtlError, require

MAX_COLUMNS = 1000
DELIMITERS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}

_LINE_END = re.compile(r"\r\n?|\n")
_QUOTED = r'"((?:[^"]++|"")*+)"'
_NUMBER = re.compile(r"[+-]?(?:\d++(?:[.,]\d*+)?|[.,]\d++)(?:[eE][+-]?\d++)?")
# A spreadsheet runs a cell that starts so. An apostrophe before it keeps it text.
FORMULA = re.compile(r"'*+[=+\-@\t\r]")


class Row(NamedTuple):
    line: int  # where it starts
    cells: Sequence[object]  # stripped strings, or JSON's values

    def text(self, column: int) -> str:
        cell = self.cells[column] if column < len(self.cells) else None
        return _text(cell).strip()


@dataclass(frozen=True, eq=False)
class Table:
    header: Sequence[str]
    rows: Sequence[Row]
    delimiter: str | None  # None for JSON Lines

    def with_column(self, name: str, cells: Sequence[object]) -> "Table":
        """The table with one more column, in place of any other of that name."""
        kept = [column for column, other in enumerate(self.header) if other != name]
        rows = [
            Row(line, [*(old[column] if column < len(old) else None for column in kept), new])
            for (line, old), new in zip(self.rows, cells, strict=True)
        ]
        return Table([*(self.header[column] for column in kept), name], rows, self.delimiter)

    def encode(self, suffix: str = "") -> bytes:
        """The table as UTF-8, in the format that the suffix stands for, or else in its own."""
        delimiter = DELIMITERS.get(suffix.lower(), self.delimiter)
        if delimiter is None:
            objects = (dict(zip(self.header, row.cells, strict=False)) for row in self.rows)
            text = "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in objects)
        else:
            rows = [[*map(_inert, row)] for row in (self.header, *(row.cells for row in self.rows))]
            # Only in a file that is quoted throughout can a line break in a cell be trusted.
            breaks = any(_LINE_END.search(cell) for row in rows for cell in row)
            quoting: Final = csv.QUOTE_ALL if breaks else csv.QUOTE_MINIMAL
            out = io.StringIO()
            csv.writer(out, delimiter=delimiter, lineterminator="\n", quoting=quoting).writerows(
                rows
            )
            text = out.getvalue()
        return text.encode(errors="backslashreplace")


def number(cell: str) -> float | None:
    """The cell's value, written with a decimal point or a decimal comma."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-")
    return float(cell.replace(",", ".")) if _NUMBER.fullmatch(cell) else None


def unguard(cell: str) -> str:
    """The cell without the apostrophe that kept it from being a formula."""
    return cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell


def split_rows(text: str, delimiter: str) -> Iterator[Row]:
    """The rows that are not empty. One that is too wide is cut off past the limit, and is the last.

    A cell is quoted only if its closing quote ends it. Any other quote is text, where the csv
    module would drop it or let it swallow the rows that follow.
    """
    quoted = rf" *+{_QUOTED} *+" if delimiter != "\t" or _quotes_its_cells(text) else "(?!)()"
    pattern = rf"(?:{quoted}|([^{delimiter}\r\n]*+))({delimiter}|{_LINE_END.pattern}|\Z)"
    cells: list[str] = []
    first = line = 1
    for match in re.finditer(pattern, text):
        inside, cell, end = match.groups()
        if inside is not None:
            cell = inside.replace('""', '"')
            line += len(_LINE_END.findall(inside))
        cell = cell.strip()
        cells.append(unguard(cell))
        if len(cells) > MAX_COLUMNS:
            yield Row(first, cells)
            return
        if end != delimiter:
            if any(cells):
                yield Row(first, cells)
            cells = []
            first = line = line + 1


def json_table(path: Path, text: str) -> Table:
    """An object a line. Their keys are the header."""
    keys: dict[str, None] = {}
    rows = []
    for line, source in enumerate(map(str.strip, _LINE_END.split(text)), start=1):
        if not source:
            continue
        where = f"{path}, line {line}: JSON Lines has one whole object on each line, and no array"
        try:
            record = json.loads(source)
        except (ValueError, RecursionError) as error:
            raise QtlError(f"{where} ({getattr(error, 'msg', error)})") from None
        require(isinstance(record, dict), where)
        keys.update(dict.fromkeys(record))
        require(len(keys) <= MAX_COLUMNS, f"{path}, line {line}: more than {MAX_COLUMNS:,} keys")
        rows.append(Row(line, [record.get(key) for key in keys]))
    return Table(list(keys), rows, None)


def _quotes_its_cells(tsv: str) -> bool:
    """Whether a program quoted this TSV, as spreadsheets do. In plain TSV, quotes are text."""
    if '"' not in tsv:
        return False
    parts = re.split(rf"(?<![^\t\r\n]) *+{_QUOTED} *+(?![^\t\r\n])", tsv)
    bare, quoted = "".join(parts[::2]), parts[1::2]
    if '"' in bare:
        return False
    if not any(map(str.isalpha, bare)):
        return True
    if any("\t" in cell and _LINE_END.search(cell) for cell in quoted):
        return False
    as_needed = all(re.search(r'[",\t\r\n]', cell) for cell in quoted)
    return as_needed or len(quoted) > len(_LINE_END.findall(bare))


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    return "" if cell is None else json.dumps(cell, ensure_ascii=False)


def _inert(cell: object) -> str:
    text = _text(cell).strip()
    return f"'{text}" if FORMULA.match(text) and number(text) is None else text
