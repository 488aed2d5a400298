"""What every data set provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qtl.data.pairs import PairsFile
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Balanced, Given, Parses, TextError, TreeMaker
from qtl.errors import QtlError

SPLITS = ("train", "dev", "test")
BUILT_IN_NAMES = (
    *("sick", "sick_entailment", "stsb", "sst", "sst2"),
    *("demo", "demo_duplicates", "demo_entailment", "demo_sentiment"),
)

# By text, a place in the labels for each node of its tree, or NO_LABEL.
NodeLabels: TypeAlias = Mapping[str, tuple[int, ...]]


@dataclass(frozen=True, eq=False)
class Corpus:
    """The three splits, still as text."""

    train: PairsFile
    dev: PairsFile
    test: PairsFile
    score_range: tuple[float, float]  # for labels, from 0 to the last one's place
    labels: tuple[str, ...] = ()  # the distinct ones, in a fixed order

    @classmethod
    def labelled(cls, splits: Iterable[PairsFile], labels: tuple[str, ...]) -> Self:
        train, dev, test = splits
        return cls(train, dev, test, (0.0, len(labels) - 1.0), labels)


@dataclass(frozen=True)
class GivenTrees:
    """The trees that come with a data set."""

    source: str  # where they come from, in words; a model trained on them repeats it
    find: Callable[[str], Tree | None]
    node_labels: NodeLabels | None = None  # of the training sentences, from their split alone

    @classmethod
    def in_files(cls, paths: Sequence[Path], shape: Shape) -> Self:
        names = ", ".join(path.name for path in paths)
        return cls(f"the parses in {names}", Parses(paths, shape).tree)

    def match(self, texts: Sequence[str]) -> list[Tree]:
        trees = []
        for index, text in enumerate(texts):
            if (tree := self.find(text)) is None:
                raise TextError(f"{text[:200]!r} has no tree among {self.source}", index)
            trees.append(tree)
        return trees


@dataclass(frozen=True)
class GivenOrBalanced(Balanced):
    """The data set's own trees if it has them in the cell's shape, and otherwise balanced ones."""


class WordVectors(NamedTuple):
    """Distinct words and their vectors, in the order of their file."""

    words: list[str]
    matrix: NDArray[np.float32]  # [words, width]


class Source(ABC):
    """A data set: examples, and the trees and word vectors that come with them."""

    name: str

    @property
    def default_trees(self) -> TreeMaker:
        return Given()

    @property
    def editable_files(self) -> tuple[Path, ...]:
        """The files whose change makes the data set another."""
        return ()

    @abstractmethod
    def corpus(self) -> Corpus: ...

    def has_trees(self, shape: Shape) -> bool:
        return False

    def given_trees(self, shape: Shape) -> GivenTrees:
        raise QtlError(
            f"trees=given: data={self.name} has no {shape} trees, which this cell reads. "
            "Leave `trees` out, or choose trees=balanced, trees=chain or trees=stanza."
        )

    def own_vectors(self) -> WordVectors | None:
        return None
