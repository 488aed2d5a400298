"""Files of examples, whole: pairs or single sentences, with their scores or labels."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from qtl.data.atomic import write_atomically
from qtl.data.reading.dialect import Columns, Dialect, Wanted
from qtl.data.reading.examples import ExampleFile
from qtl.data.reading.tasks import read_targets
from qtl.data.table import Row, Table
from qtl.errors import require

log = logging.getLogger(__name__)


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
    splits: tuple[str, ...] = ()  # train, dev or test for each, if the file says so

    @classmethod
    def of(cls, path: Path, examples: Iterable[tuple[int, Sequence[str], float | str]]) -> Self:
        """From each example's line, sentences, and score or label. The lines serve as ids."""
        lines, texts, targets = zip(*examples, strict=True)
        left = tuple(sentences[0] for sentences in texts)
        right = tuple(text for sentences in texts for text in sentences[1:])
        scores, labels = ((), targets) if isinstance(targets[0], str) else (targets, ())
        return cls(path, tuple(map(str, lines)), left, right, np.array(scores), lines, labels)

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def examples(self) -> list[tuple[str, ...]]:
        """Each example's one or two sentences."""
        return list(zip(*filter(None, (self.left, self.right)), strict=True))

    def select(self, rows: list[int]) -> "PairsFile":
        ids, left, right, labels, splits = (
            tuple(texts[row] for row in rows) if texts else ()
            for texts in (self.ids, self.left, self.right, self.labels, self.splits)
        )
        scores = self.scores[rows] if len(self.scores) else self.scores
        lines = tuple(self.lines[row] for row in rows)
        return PairsFile(self.path, ids, left, right, scores, lines, labels, splits)

    def place(self, text: str) -> str | None:
        """The file and the first line that has this sentence."""
        rows = zip(self.lines, self.examples, strict=True)
        return next((f"{self.path}, line {line}" for line, texts in rows if text in texts), None)


def read_pairs(path: Path | str, columns: Columns | None = None) -> PairsFile:
    """Scored pairs: every row, or an error that names the line."""
    return read_examples(path, Dialect(columns), Wanted(2, "scores"))


def read_examples(
    path: Path | str, dialect: Dialect, wanted: Wanted, any_label: bool = False
) -> PairsFile:
    """Every row, or an error that names the line. With `any_label`, even N/A is a label."""
    file = ExampleFile(path, dialect, wanted)
    rows = list(file.rows())
    targets = read_targets(file, rows, wanted.task, any_label)
    kept = [place for place, target in enumerate(targets) if target is not None]
    require(kept, f"{file.path}: no row has a score or a label")
    if skipped := len(rows) - len(kept):
        log.info(
            "%s: skipped %d of %d rows, which have no score or label.", path, skipped, len(rows)
        )
    ids = tuple(file.id(rows[place]) or str(place + 1) for place in kept)
    rows = [rows[place] for place in kept]
    lines, texts = (row.line for row in rows), file.each(file.sentences, rows)
    examples = zip(lines, texts, (target for target in targets if target is not None), strict=True)
    splits = tuple(filter(None, file.each(file.split, rows)))
    return replace(PairsFile.of(file.path, examples), ids=ids, splits=splits)


def write_pairs(
    path: Path | str, left: Sequence[str], right: Sequence[str], scores: Iterable[float]
) -> None:
    """Write pairs in the format of the path's suffix. Spaces around a text are not kept."""
    path = Path(path).expanduser()
    rows = [Row(0, cells) for cells in zip(left, right, map(float, scores), strict=True)]
    write_atomically(
        path, Table(("sentence1", "sentence2", "score"), rows, ",").encode(path.suffix)
    )
