"""Finding a file's delimiter and its header. A row that may be an example is never skipped."""

import logging
from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from qtl.data.reading.columns import Layout, LayoutFinder, filled, holds_numbers, shown
from qtl.data.reading.formats import Grid, check_size
from qtl.data.reading.targets import MISSING_SCORES
from qtl.data.table import DELIMITERS, Row, number
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

_NAME_WORDS = 3


class Reading(NamedTuple):
    grid: Grid
    header: Row | None
    layout: Layout

    @property
    def above(self) -> int:
        """The last line that holds no example."""
        return self.header.line if self.header and self.grid.keys is None else 0


def find_header(grids: Sequence[Grid], finder: LayoutFinder) -> Reading:
    path, line = finder.path, finder.dialect.header
    require(all(grid.top for grid in grids), f"{path}: the file has only empty rows")
    best = _best(grids, finder)
    check_size(path, best.sample[0])
    if best.keys is not None:
        keys = Row(best.sample[0].line, best.keys)
        layout = finder.by_names(keys, best.sample)
        if layout is None and finder.dialect.columns:
            layout = finder.by_contents(best.sample)
        return _reading(finder, best, keys, layout)

    for grid in dict.fromkeys([best, *grids]) if line != 0 else ():
        if reading := _named_header(grid, finder):
            return reading
    if line:
        header = next((row for row in best.sample if row.line == line), None)
        require(header, f"{path}: no row for a header starts on line {line}")
        below = [row for row in best.sample if row.line > line]
        require(below, f"{path}: the file has a header and no examples")
        return _reading(finder, best, header, finder.by_contents(below, header))
    reading = _reading(finder, best, None, finder.by_contents(best.sample))
    return reading if line == 0 else _settle_first_row(reading, finder)


def _reading(
    finder: LayoutFinder, grid: Grid, header: Row | None, layout: Layout | None
) -> Reading:
    if layout is None:
        raise finder.not_found(header or grid.sample[0])
    return Reading(grid, header, layout)


def _best(grids: Sequence[Grid], finder: LayoutFinder) -> Grid:
    """By the delimiter that splits the first rows best. A list of sentences has none."""
    best = max(grids, key=lambda grid: _fit(grid.top))
    suffix = finder.path.suffix.lower()
    all_split = all(len(row.cells) > 1 for row in best.sample)
    if finder.wanted.sentences == 1 and (suffix == ".txt" or not all_split):
        return next((grid for grid in grids if grid.delimiter == DELIMITERS.get(suffix)), grids[0])
    return best


def _fit(sample: Sequence[Row]) -> float:
    """How well these rows are split: into scored pairs, or at least into two cells."""
    split = (row for row in sample if sum(map(bool, row.cells)) >= 2)
    return sum(1 + _is_scored_pair(row) for row in split) / len(sample)


def _is_scored_pair(row: Row) -> bool:
    cells = [text for column in range(len(row.cells)) if (text := row.text(column))]
    return len(cells) >= 3 and any(number(cell) is not None for cell in cells)


def _named_header(grid: Grid, finder: LayoutFinder) -> Reading | None:
    """The first row with the names that are sought."""
    if line := finder.dialect.header:
        for place, row in enumerate(grid.sample):
            if row.line == line and (layout := finder.by_names(row, grid.sample[place + 1 :])):
                return Reading(grid, row, layout)
        return None
    for place, row in enumerate(grid.top):
        title, below = grid.sample[:place], grid.sample[place + 1 :]
        layout = finder.by_names(row, below)
        if _is_scored_pair(row) and (layout is None or layout.target is None):
            return None
        if layout is None:
            continue
        if len(layout.columns) == 1 and not _are_names(row, range(len(row.cells)), []):
            continue  # a sentence, and the label "question"
        if example := next((t for t in title if _is_example(t, layout, below)), None):
            raise _ambiguous(finder, row, f"a header, with line {example.line} as a title")
        if title:
            log.info("%s: skipped the title above the header on line %d.", finder.path, row.line)
        return Reading(grid, row, layout)
    return None


def _is_example(row: Row, layout: Layout, below: Sequence[Row]) -> bool:
    if layout.target is not None and holds_numbers(below, layout.target):
        return number(row.text(layout.target)) is not None
    return all(map(row.text, layout.columns))


def _settle_first_row(reading: Reading, finder: LayoutFinder) -> Reading:
    """Without known names, the first row may be a header all the same."""
    (first, *below), layout = reading.grid.sample, reading.layout
    if not below:
        return reading
    names = _are_names(first, layout.sentences, below)
    word_over_numbers = any(
        number(text) is None and holds_numbers(below, column)
        for column in range(len(first.cells))
        if (text := first.text(column)).casefold() not in MISSING_SCORES
    )
    if word_over_numbers and names and finder.dialect.columns:
        log.info("%s: line %d is read as the header.", finder.path, first.line)
        return reading._replace(header=first)
    if layout.target is not None and (target := first.text(layout.target)):
        names &= number(target) is None and target not in filled(below, layout.target)
    numbered = [first.text(0), first.text(1)] == ["0", "1"]  # as pandas does, for want of names
    if word_over_numbers or names or numbered:
        raise _ambiguous(finder, first, "a header")
    return reading


def _are_names(row: Row, columns: Sequence[int], below: Sequence[Row]) -> bool:
    """Whether the cells read like names: a word each, or a few, and fewer than the rows below."""

    def words(row: Row) -> int:
        return sum(len(row.text(column).split()) for column in columns)

    if any(row.text(column).endswith((*".?!。？！",)) for column in columns):
        return False
    usual = median(map(words, below)) if below else 0
    return words(row) <= len(columns) or words(row) < min(usual, _NAME_WORDS * len(columns) + 1)


def _ambiguous(finder: LayoutFinder, row: Row, header: str) -> QtlError:
    flag = finder.dialect.flag
    return QtlError(
        f"{finder.path}, line {row.line}: {shown(row)} may be {header}, or an example. Add "
        f"{flag('header', row.line)} if it is the header, or {flag('header', 0)} if there is none."
    )
