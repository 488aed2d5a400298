"""What a model adds to each row, and how well that agrees with the file's own scores or labels."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

import numpy as np

from qtl.data.reading.dialect import TargetKind
from qtl.data.reading.examples import ExampleFile
from qtl.data.reading.targets import MISSING_LABELS, label_of, missing
from qtl.data.table import Row, as_text
from qtl.data.tree import Tree
from qtl.runtime.model import LoadedModel

Examples = Sequence[tuple[Tree, ...]]


class Answers(ABC):
    """Keeps running totals, and no row."""

    task: ClassVar[TargetKind]
    columns: tuple[str, ...]

    def __init__(self, model: LoadedModel) -> None:
        self._model, self._rows, self._compared = model, 0, 0

    @abstractmethod
    def gold(self, file: ExampleFile, row: Row) -> Any:
        """The row's own score or label, or None."""

    @abstractmethod
    def answer(self, examples: Examples, gold: Sequence[Any]) -> Sequence[Sequence[object]]:
        """The new cells of each row. They are None where the model cannot read it."""

    @abstractmethod
    def _quality(self) -> str: ...

    def remarks(self) -> Iterator[str]:
        if self._compared:
            among = f" of {self._rows:,}" if self._compared < self._rows else ""
            noun = "pairs" if self._model.sentences == 2 else "sentences"
            yield f"{self._quality()}, on {self._compared:,}{among} {noun}"


class Scores(Answers):
    """A model that learnt scores of only two values also says which of them it chooses."""

    task = "scores"

    def __init__(self, model: LoadedModel) -> None:
        super().__init__(model)
        self.columns = (
            ("predicted",) if model.threshold is None else ("predicted", "predicted_label")
        )
        self._origin = np.zeros(2)  # the first gold and predicted score, for exact sums near it
        self._sums, self._products, self._squared_error = np.zeros(2), np.zeros((2, 2)), 0.0

    def gold(self, file: ExampleFile, row: Row) -> float | None:
        score = file.scores.read(cell := file.target(row))
        if score is None and as_text(cell) and not file.dialect.skip_unscored:
            raise missing("score", as_text(cell), file.dialect)
        return score

    def answer(self, examples: Examples, gold: Sequence[float | None]) -> list[list[object]]:
        scores = self._model.score_many(examples)
        both = np.column_stack([np.array(gold, np.float64), scores])
        both = both[~np.isnan(both).any(axis=1)]
        if len(both) and not self._compared:
            self._origin = both[0]
        self._rows += len(scores)
        self._compared += len(both)
        self._squared_error += float(np.square(np.diff(both)).sum())
        moved = both - self._origin
        self._sums += moved.sum(axis=0)
        self._products += moved.T @ moved
        return [*map(self._cells, scores.tolist())]

    def _cells(self, score: float) -> list[object]:
        cells: list[object] = [None if math.isnan(score) else round(score, 6)]
        if self._model.threshold is not None:
            low, high = self._model.score_range
            cells.append(self._model.decide([(score - low) / (high - low)]))
        return cells

    def _quality(self) -> str:
        scatter = self._products - np.outer(self._sums, self._sums) / self._compared
        spread = scatter[0, 0] * scatter[1, 1]
        pearson = scatter[0, 1] / math.sqrt(spread) if spread > 0 else math.nan
        return f"Pearson {pearson:.4f}, MSE {self._squared_error / self._compared:.4f}"


class Labels(Answers):
    task, columns = "labels", ("predicted", "predicted_probability")

    def __init__(self, model: LoadedModel) -> None:
        super().__init__(model)
        self._places: dict[object, int] = {label: n for n, label in enumerate(model.labels)}
        self._right = self._foreign = 0

    def gold(self, file: ExampleFile, row: Row) -> str | None:
        label = label_of(file.target(row))
        skipped = file.dialect.skip_unscored and label.casefold() in MISSING_LABELS
        return None if not label or (skipped and label not in self._places) else label

    def answer(self, examples: Examples, gold: Sequence[str | None]) -> list[list[object]]:
        cells: list[list[object]] = []
        for shares, own in zip(self._model.probabilities(examples).tolist(), gold, strict=True):
            label = self._model.decide(shares)
            cells.append([label, None if label is None else round(shares[self._places[label]], 6)])
            if label is not None and own is not None:
                self._compared += 1
                self._right += label == own
                self._foreign += own not in self._places
        self._rows += len(cells)
        return cells

    def _quality(self) -> str:
        return f"Accuracy {self._right / self._compared:.4f}"

    def remarks(self) -> Iterator[str]:
        if self._foreign:
            yield f"{self._foreign:,} rows have a label that the model lacks, and count as wrong."
        yield from super().remarks()
