"""Text to rows, in CSV and TSV.

A cell is quoted only if its closing quote ends it. Any other quote is text, where the csv module
would drop it or let it swallow the rows that follow.
"""

import re
from collections.abc import Iterable, Iterator

from qtl.data.table import MAX_COLUMNS, Row, unguard
from qtl.data.text import count_line_ends

MAX_ROW = 2**20  # characters

_END = r"\r\n?|\n|\Z"
_QUOTED = r' *+"((?:[^"]++|"")*+)" *+'
# A quoted cell of TSV, or else one that goes on in the next block.
_TSV_CELL = re.compile(rf'(?<![^\t\r\n])(?:{_QUOTED}(?![^\t\r\n])|( *+"(?:[^"]++|"")*+\Z))')


def split_rows(blocks: Iterable[str], delimiter: str | None, quoted: bool) -> Iterator[Row]:
    """The rows that are not empty; without a delimiter, the lines. One past a limit is the last."""
    quote = '"' if quoted else ""
    plain_row = re.compile(rf"([^\r\n{quote}]*+)(?:{_END})")
    cell = re.compile(rf"(?:{_QUOTED}|([^{delimiter}\r\n]*+))({delimiter}|{_END})")
    rest, text, at, line = iter(blocks), "", 0, 1
    while True:
        while len(text) - at <= MAX_ROW and (block := next(rest, None)) is not None:
            text, at = text[at:] + block, 0
        if at == len(text):
            return
        start, limit = at, at + MAX_ROW + 1
        if match := plain_row.match(text, at, limit):
            cells = match[1].split(delimiter, MAX_COLUMNS) if delimiter else [match[1]]
            at, lines = match.end(), 1
        else:
            cells = []
            for match in cell.finditer(text, at, limit):
                inside, bare, end = match.groups()
                cells.append(bare if inside is None else inside.replace('""', '"'))
                at = match.end()
                if end != delimiter or len(cells) > MAX_COLUMNS:
                    break
            lines = count_line_ends(text[start:at])
        cells = [unguard(cell.strip()) for cell in cells]
        too_large = at == limit or len(cells) > MAX_COLUMNS
        if too_large or any(cells):
            yield Row(line, cells, at - start)
        if too_large:
            return
        line += lines


def quotes_its_cells(tsv: Iterable[str]) -> bool:
    """Whether a program quoted this TSV, as spreadsheets do. In plain TSV, quotes are text."""
    open_cell, throughout, spans_rows, as_needed, surplus = "", True, False, True, 0
    for block in tsv:
        text = open_cell + block
        parts = _TSV_CELL.split(text) if '"' in text else [text]
        bare, open_cell = "".join(parts[::3]), "".join(filter(None, parts[2::3]))
        quoted = [cell for cell in parts[1::3] if cell is not None]
        if '"' in bare or len(open_cell) > MAX_ROW:
            return False
        throughout = throughout and not any(map(str.isalpha, bare))
        spans_rows |= any("\t" in cell and count_line_ends(cell) for cell in quoted)
        as_needed &= all(re.search(r'[",\t\r\n]', cell) for cell in quoted)
        surplus += len(quoted) - count_line_ends(bare)
    return not open_cell and (throughout or (not spans_rows and (as_needed or surplus > 0)))
