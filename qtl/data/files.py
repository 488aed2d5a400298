"""A user's own pairs."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from qtl.data.pairs import PairsFile, check_columns, read_pairs
from qtl.data.source import BUILT_IN_NAMES, Corpus, GivenTrees, Source
from qtl.data.tree import Shape
from qtl.data.trees import Stanza, TreeMaker, sentence_key
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MIN_PAIRS = 2  # of a split: a correlation needs two
SPLIT_SEED = 0


@dataclass(frozen=True)
class Files(Source):
    """Scored pairs in CSV, TSV or JSON Lines. A missing dev or test split is cut from `train`."""

    train: Path | None = None
    dev: Path | None = None
    test: Path | None = None
    name: str = "files"
    columns: tuple[str | int, ...] | None = None
    range: tuple[float, float] | None = None
    parses: tuple[Path, ...] = ()

    def __post_init__(self) -> None:
        def put(key: str, value: object) -> None:
            object.__setattr__(self, key, value)

        require(self.train, "data=files needs a file of scored pairs: add data.train=pairs.csv")
        require(self.name.strip(), "data.name must not be empty")
        require(
            self.name not in BUILT_IN_NAMES,
            f"data.name={self.name} would mix these runs with the built-in data set's: "
            "choose another name",
        )
        for key in ("train", "dev", "test"):
            if (path := getattr(self, key)) is not None:
                put(key, Path(path).expanduser())
        parses = [self.parses] if isinstance(self.parses, str | Path) else self.parses
        put("parses", tuple(Path(path).expanduser() for path in parses))
        if self.columns is not None:
            put("columns", tuple(self.columns))
        check_columns(self.columns, scored=True)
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
        splits = {split: read_pairs(path, self.columns) for split, path in self._paths().items()}
        score_range = self.range or _rounded_range(splits["train"])
        for pairs in splits.values():
            _check_range(pairs, *score_range)
        if missing := [split for split in ("dev", "test") if split not in splits]:
            splits |= _hold_out(splits["train"], missing)
        for split, pairs in splits.items():
            require(
                len(pairs) >= MIN_PAIRS,
                f"{pairs.path}: too few different pairs, which leaves {len(pairs)} for the {split} "
                f"split. Each of the three splits needs at least {MIN_PAIRS}.",
            )
            require(
                np.ptp(pairs.scores),
                f"{pairs.path}: every score in the {split} split, of {len(pairs)} pairs, is "
                f"{pairs.scores[0]:g}. A correlation needs scores that differ.",
            )
        return Corpus(splits["train"], splits["dev"], splits["test"], score_range)

    def has_trees(self, shape: Shape) -> bool:
        return bool(self.parses)

    def given_trees(self, shape: Shape) -> GivenTrees:
        require(
            self.parses,
            "trees=given needs data.parses=[FILE,...]: CoNLL-U files for model=childsum, "
            "Penn bracket files for model=binary",
        )
        return GivenTrees.in_files(self.parses, shape)

    def _paths(self) -> dict[str, Path]:
        paths = {"train": self.train, "dev": self.dev, "test": self.test}
        return {split: path for split, path in paths.items() if path is not None}


def _rounded_range(train: PairsFile) -> tuple[float, float]:
    return float(math.floor(train.scores.min())), float(math.ceil(train.scores.max()))


def _check_range(pairs: PairsFile, low: float, high: float) -> None:
    for row in np.flatnonzero((pairs.scores < low) | (pairs.scores > high)):
        raise QtlError(
            f"{pairs.path}, line {pairs.lines[row]}: the score {pairs.scores[row]:g} is outside "
            f"the range {low:g} to {high:g}. Correct it, or set data.range=[LOW,HIGH]."
        )


def _hold_out(train: PairsFile, splits: list[str]) -> dict[str, PairsFile]:
    """Cut these splits from the training pairs. A pair and its copies or mirrors stay together."""
    keys = [
        frozenset(sentence_key(text) for text in pair)
        for pair in zip(train.left, train.right, strict=True)
    ]
    distinct = list(dict.fromkeys(keys))
    size = max(MIN_PAIRS, round(HELD_OUT_SHARE * len(distinct)))
    order = np.random.RandomState(SPLIT_SEED).permutation(len(distinct))  # a frozen stream
    homes = {
        distinct[number]: split
        for place, split in enumerate(splits)
        for number in order[place * size : (place + 1) * size]
    }
    parts = {
        split: train.select([n for n, key in enumerate(keys) if homes.get(key, "train") == split])
        for split in ("train", *splits)
    }
    log.info(
        "No %s file was given, so %s is split by a fixed seed: %s pairs.",
        " or ".join(splits),
        train.path,
        ", ".join(f"{len(part):,} {split}" for split, part in parts.items()),
    )
    return parts
