"""What every data set provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from qtl.data.pairs import PairsFile
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TreeMaker
from qtl.data.vectors import WordVectors


@dataclass(frozen=True, eq=False)
class Corpus:
    """The three splits, still as text."""

    train: PairsFile
    dev: PairsFile
    test: PairsFile
    score_range: tuple[float, float]


@dataclass(frozen=True)
class GivenTrees:
    """The trees that come with a data set."""

    source: str  # where they come from, in words; a model trained on them repeats it
    find: Callable[[str], Tree | None]


class Source(ABC):
    """A data set: scored pairs, and the trees and word vectors that come with them."""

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

    @abstractmethod
    def given_trees(self, shape: Shape) -> GivenTrees: ...

    def own_vectors(self) -> WordVectors | None:
        return None
