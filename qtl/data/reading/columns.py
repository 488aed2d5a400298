"""Which columns hold the sentences and their score or label: by their names, or their contents."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from qtl.data.names import IDS, is_split, plain_name, usual_sentences, usual_targets
from qtl.data.reading.dialect import Dialect, Wanted
from qtl.data.table import Row, number
from qtl.errors import QtlError, require

SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "development", "trial", "val", "valid", "validation"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Layout(NamedTuple):
    """Where each thing is, counted from 0."""

    sentences: tuple[int, ...]
    target: int | None = None
    two_lines: bool = False  # one cell holds both sentences

    @property
    def columns(self) -> tuple[int, ...]:
        return self.sentences if self.target is None else (*self.sentences, self.target)

    @property
    def size(self) -> int:
        """The sentences of an example."""
        return len(self.sentences) + self.two_lines


class LayoutFinder(NamedTuple):
    path: Path
    dialect: Dialect
    wanted: Wanted

    def by_names(self, header: Row, below: Sequence[Row]) -> Layout | None:
        """The layout, if this row has the names that the user gave, or the usual ones."""
        names, columns = [*map(plain_name, header.cells)], self.dialect.columns

        def find(*sought: str) -> list[int]:
            found = [column for column, name in enumerate(names) if name in sought]
            require(
                len(found) < 2,
                f"{self.path}, line {header.line}: only one of the columns "
                f"{', '.join(repr(header.text(column)) for column in found)} can be used. "
                f"{self.dialect.naming(self.wanted)}",
            )
            return found

        def chosen(column: str | int) -> int:
            if isinstance(column, int):
                return column - 1
            exact = header.cells.count(column) == 1
            return header.cells.index(column) if exact else find(plain_name(column))[0]

        usual = usual_sentences(names, self.wanted.sentences or 2) or usual_sentences(names, 1)
        if columns and (usual or any(isinstance(column, str) for column in columns)):
            if all(
                c <= len(names) if isinstance(c, int) else plain_name(c) in names for c in columns
            ):
                return self._given([*map(chosen, columns)], below)
        elif usual:
            sentences = tuple(find(name)[0] for name in usual)
            target = next(iter(find(*usual_targets(names, self.wanted.task))), None)
            return self._fitting(Layout(sentences, target), below)
        return None

    def by_contents(self, sample: Sequence[Row], header: Row | None = None) -> Layout | None:
        """The layout that the user counted, or else the only one that these rows leave open."""
        if columns := self.dialect.columns:
            places = [column - 1 for column in columns if isinstance(column, int)]
            width = max(len(row.cells) for row in sample)
            fits = len(places) == len(columns) and max(places) < width
            return self._given(places, sample) if fits else None

        names = [*map(plain_name, header.cells)] if header else []
        aside = (id_column(names), split_column(names, sample))
        used = [column for column in used_columns(sample) if column not in aside]
        numbers = [column for column in used if holds_numbers(sample, column)]
        texts = [column for column in used if column not in numbers]
        if used[:7] == [*range(7)] and 4 in numbers and texts[:2] == [0, 1] and 6 in texts:
            # The STS Benchmark: genre, file, year, number, score, two sentences, at times credits.
            return self._fitting(Layout((5, 6), 4), sample)
        if len(numbers) > 1 or any(n != used[-1] and _may_be_ids(sample, n) for n in numbers):
            return None
        target = next(iter(numbers), None)
        if (
            not numbers
            and self.wanted.task != "scores"
            and len(texts) > (self.wanted.sentences or 1)
        ):
            target = min(reversed(texts), key=lambda column: len({*filled(sample, column)}))
            texts.remove(target)
            if len(texts) > 1 and not all(_holds_phrases(sample, column) for column in texts):
                return None  # one of them may be an id
        return self._fitting(Layout(tuple(texts), target), sample)

    def check_nothing_is_missed(self, header: Row, layout: Layout, sample: Sequence[Row]) -> None:
        """A file of question, answer and label must not pass for one of single sentences."""
        if layout.size == 1 and not (self.dialect.columns or self.wanted.sentences):
            names = [*map(plain_name, header.cells)]
            known = (*layout.columns, id_column(names), split_column(names, sample))
            for column in used_columns(sample):
                name = header.text(column)
                require(
                    column in known
                    or plain_name(name).startswith("label")
                    or not _holds_phrases(sample, column),
                    f"{self.path}, line {header.line}: {header.text(layout.sentences[0])!r} may "
                    f"hold single sentences, or go with {name!r}. "
                    f"{self.dialect.naming(self.wanted)}",
                )

    def not_found(self, first: Row) -> QtlError:
        sentences = {1: "a sentence", 2: "two sentences", None: "one or two sentences"}
        targets = {
            "scores": " and a score",
            "labels": " and a label",
            None: " and a score or label",
        }
        sought = sentences[self.wanted.sentences]
        sought += targets[self.wanted.task] if self.wanted.target_needed else ""
        if self.dialect.columns:
            sought = f"the columns {list(self.dialect.columns)}"
        return QtlError(
            f"{self.path}, line {first.line}: cannot find {sought} in {shown(first)}. "
            f"{self.dialect.naming(self.wanted)}"
        )

    def _given(self, places: Sequence[int], sample: Sequence[Row]) -> Layout:
        """The user's columns are the sentences, and then any target."""
        readings = [Layout(tuple(places[:-1]), places[-1])]
        if not self.wanted.target_needed:
            readings.insert(0, Layout(tuple(places)))
            if len(places) == 2 and holds_numbers(sample, places[1]):
                readings.reverse()  # two lines in one cell, and their score
        for reading in readings:
            if layout := self._fitting(reading, sample):
                return layout
        raise QtlError(
            f"{self.dialect.flag('columns', self.dialect.columns)} names too "
            f"{'many' if len(places) > 2 else 'few'} columns. {self.dialect.naming(self.wanted)}"
        )

    def _fitting(self, layout: Layout, sample: Sequence[Row]) -> Layout | None:
        """The layout, if its examples have as many sentences as are wanted."""
        if len(layout.sentences) == 1 and self.wanted.sentences != 1:
            scored = layout.target is not None and holds_numbers(sample, layout.target)
            halved = sum(len(lines_of(text)) == 2 for text in filled(sample, *layout.sentences))
            if (self.wanted.sentences == 2 or scored) and 2 * halved > len(sample):
                layout = layout._replace(two_lines=True)
        sizes = (self.wanted.sentences,) if self.wanted.sentences else (1, 2)
        return layout if layout.size in sizes else None


def id_column(names: Sequence[str]) -> int | None:
    return next((names.index(name) for name in IDS if name in names), None)


def split_column(names: Sequence[str], sample: Sequence[Row]) -> int | None:
    named = (column for column, name in enumerate(names) if is_split(name))
    return next(
        (c for c in named if any(plain_name(cell) in SPLIT_NAMES for cell in filled(sample, c))),
        None,
    )


def used_columns(sample: Sequence[Row]) -> list[int]:
    """Those that most rows fill, and those with a score here and there."""
    counts = Counter(c for row in sample for c in range(len(row.cells)) if row.text(c))
    return sorted(
        column
        for column, count in counts.items()
        if 2 * count >= len(sample)
        or (holds_numbers(sample, column) and all(column < len(row.cells) for row in sample))
    )


def filled(sample: Sequence[Row], column: int) -> list[str]:
    return [text for row in sample if (text := row.text(column))]


def holds_numbers(sample: Sequence[Row], column: int) -> bool:
    cells = filled(sample, column)
    return 2 * sum(number(cell) is not None for cell in cells) >= len(cells) > 0


def lines_of(cell: str) -> list[str]:
    return [line.strip() for line in re.split(r"[\r\n]+", cell) if line.strip()]


def shown(row: Row) -> str:
    return repr([row.text(column)[:40] for column in range(min(len(row.cells), 12))])


def _may_be_ids(sample: Sequence[Row], column: int) -> bool:
    cells = filled(sample, column)
    return all(map(str.isdecimal, cells)) and len(set(cells)) == len(sample)


def _holds_phrases(sample: Sequence[Row], column: int) -> bool:
    return 2 * sum(" " in cell for cell in filled(sample, column)) > len(sample)
