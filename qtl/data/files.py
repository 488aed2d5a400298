"""A user's own examples."""

import logging
import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from qtl.data.pairs import PairsFile, read_examples
from qtl.data.reading.dialect import Decimal, Dialect, TargetKind, Wanted
from qtl.data.source import BUILT_IN_NAMES, SPLITS, Corpus, GivenTrees, Source
from qtl.data.splits import make_splits
from qtl.data.table import number
from qtl.data.tree import Shape
from qtl.data.trees import Stanza, TreeMaker
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Files(Source):
    """Scored pairs, or examples with labels. A missing dev or test split is cut from `train`."""

    train: Path | None = None
    dev: Path | None = None
    test: Path | None = None
    name: str = "files"
    columns: tuple[str | int, ...] | None = None
    range: tuple[float, float] | None = None
    parses: tuple[Path, ...] = ()
    task: TargetKind | None = None
    skip_unscored: bool = False
    header: bool | int | None = None
    encoding: str | None = None
    decimal: Decimal | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        put = partial(object.__setattr__, self)
        require(self.train, "data=files needs a file of examples: add data.train=pairs.csv")
        require(self.name.strip(), "data.name must not be empty")
        require(
            self.name not in BUILT_IN_NAMES,
            f"data.name={self.name} would mix these runs with the built-in data set's: "
            "choose another name",
        )
        for key in SPLITS:
            if (path := getattr(self, key)) is not None:
                put(key, Path(path).expanduser())
        parses = [self.parses] if isinstance(self.parses, str | Path) else self.parses
        put("parses", tuple(Path(path).expanduser() for path in parses))
        if self.columns is not None:
            put("columns", tuple(self.columns))
        self._dialect()  # checks its settings
        require(self.task in (None, "scores", "labels"), "data.task is scores or labels")
        if self.range is not None:
            put("range", tuple(map(float, self.range)))
            require(
                len(self.range) == 2 and -math.inf < self.range[0] < self.range[1] < math.inf,
                f"data.range is the lowest and the highest score, as in [0,5], "
                f"not {list(self.range)}",
            )

    @property
    def default_trees(self) -> TreeMaker:
        return Stanza()

    @property
    def editable_files(self) -> tuple[Path, ...]:
        return (*self._paths().values(), *self.parses)

    def corpus(self) -> Corpus:
        paths, dialect = self._paths(), self._dialect()
        any_label = self.task == "labels" and not self.skip_unscored
        train = read_examples(paths.pop("train"), dialect, Wanted(task=self.task), any_label)
        alike = Wanted(2 if train.right else 1, "labels" if train.labels else "scores")
        others = {split: read_examples(p, dialect, alike, any_label) for split, p in paths.items()}
        files = {"train": train} | others
        if train.labels:
            for key in ("range", "decimal"):
                require(
                    not getattr(self, key), f"data.{key} is for scores: {train.path} has labels"
                )
            return _labelled(make_splits(files))
        return _scored(files, self.range)

    def has_trees(self, shape: Shape) -> bool:
        return bool(self.parses)

    def given_trees(self, shape: Shape) -> GivenTrees:
        require(
            self.parses,
            "trees=given needs data.parses=[FILE,...]: CoNLL-U files for model=childsum, "
            "Penn bracket files for model=binary",
        )
        return GivenTrees.in_files(self.parses, shape)

    def _dialect(self) -> Dialect:
        header = None if self.header is None else int(self.header)
        return Dialect(
            self.columns, header, self.encoding, self.decimal, self.sheet, self.skip_unscored
        )

    def _paths(self) -> dict[str, Path]:
        return {split: path for split in SPLITS if (path := getattr(self, split))}


def _labelled(splits: dict[str, PairsFile]) -> Corpus:
    train, known = splits["train"], set(splits["train"].labels)
    labels = tuple(sorted(known, key=lambda label: (number(label) or 0, label)))
    require(len(labels) > 1, f"{train.path}: every training example has the label {labels[0]!r}")
    for file in splits.values():
        for line, label in zip(file.lines, file.labels, strict=True):
            if label not in known:
                raise QtlError(f"{file.path}, line {line}: training never saw the label {label!r}")
    log.info(
        "%s has labels, so this trains a classifier of %s, with %d labels: %s",
        train.path,
        "pairs" if train.right else "single sentences",
        len(labels),
        ", ".join(labels[:5] + ("...",) * (len(labels) > 5)),
    )
    return Corpus.labelled(splits.values(), labels)


def _scored(files: dict[str, PairsFile], given: tuple[float, float] | None) -> Corpus:
    scores = files["train"].scores
    score_range = given or (float(math.floor(scores.min())), float(math.ceil(scores.max())))
    for pairs in files.values():
        _check_range(pairs, *score_range)
    splits = make_splits(files)
    for split, pairs in splits.items():
        require(
            np.ptp(pairs.scores),
            f"{pairs.path}: every score in the {split} split, of {len(pairs)} pairs, is "
            f"{pairs.scores[0]:g}. A correlation needs scores that differ.",
        )
    return Corpus(splits["train"], splits["dev"], splits["test"], score_range)


def _check_range(pairs: PairsFile, low: float, high: float) -> None:
    for row in np.flatnonzero((pairs.scores < low) | (pairs.scores > high)):
        raise QtlError(
            f"{pairs.path}, line {pairs.lines[row]}: the score {pairs.scores[row]:g} is outside "
            f"the range {low:g} to {high:g}. Correct it, or set data.range=[LOW,HIGH]."
        )
