"""The trees that qtl and its peers are given."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain, cycle, islice
from pathlib import Path
from random import Random

import numpy as np
from numpy.typing import NDArray

from qtl.data.load import load_dataset
from qtl.data.pairs import PairsFile
from qtl.data.sick import Sick
from qtl.data.source import Corpus, GivenTrees, Source, WordVectors
from qtl.data.sst import Sst
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given
from qtl.data.vectors import Pieces, Vectors
from qtl.nn.cells import CELLS

STUDY_CELLS = "childsum", "binary"
Example = tuple[Tree, ...]


@dataclass(frozen=True, eq=False)
class Workload(Source):
    """Training pairs, scored from 1 to 5, and the sizes to train them with.

    It is also a data set for qtl, whose dev and test splits are a token few of the same pairs.
    """

    name = "bench"

    cell: str
    pairs: list[Example]
    scores: NDArray[np.float64]
    vectors: WordVectors
    hidden: int = 150
    batch_size: int = 25
    node_labels: Mapping[Tree, tuple[int, ...]] = field(default_factory=dict)  # only from `sst`

    @property
    def shape(self) -> Shape:
        return Shape(CELLS[self.cell].shape)

    def sample(self, pairs: int) -> "Workload":
        """At random, because neighbours in SICK share sentences far more often than others."""
        rows = Random(0).sample(range(len(self.pairs)), min(pairs, len(self.pairs)))
        return replace(self, pairs=[self.pairs[row] for row in rows], scores=self.scores[rows])

    def with_trees(self, change: Callable[[Tree], Tree]) -> "Workload":
        return replace(self, pairs=[(change(left), change(right)) for left, right in self.pairs])

    def scrambled(self, random: Random) -> "Workload":
        """The same forms of tree with random words, so that no sentence comes twice."""
        return self.with_trees(
            lambda tree: Tree(random.choices(self.vectors.words, k=len(tree.words)), tree.parents)
        )

    def batches(self) -> Iterator[NDArray[np.int64]]:
        """The numbers of the pairs in each batch of one shuffled epoch."""
        order = np.random.default_rng(0).permutation(len(self.pairs))
        for start in range(0, len(order), self.batch_size):
            yield order[start : start + self.batch_size]

    def corpus(self) -> Corpus:
        left, right = zip(*([self._texts[tree] for tree in p] for p in self.pairs), strict=True)
        lines = tuple(range(len(self.pairs)))
        train = PairsFile(Path(self.name), tuple(map(str, lines)), left, right, self.scores, lines)
        few = train.select([*lines[:10]])
        return Corpus(train, few, few, (1.0, 5.0))

    def given_trees(self, shape: Shape) -> GivenTrees:
        return GivenTrees("the benchmark", {text: t for t, text in self._texts.items()}.get)

    def own_vectors(self) -> WordVectors:
        return self.vectors

    @cached_property
    def _texts(self) -> dict[Tree, str]:
        return {tree: str(n) for n, tree in enumerate(dict.fromkeys(chain(*self.pairs)))}


@cache
def sick(cell: str) -> Workload:
    """SICK's training split, with the vectors of all its words."""
    data = load_dataset(Sick(), Given(), Vectors(), Shape(CELLS[cell].shape))
    pairs: list[Example] = [(data.trees[a], data.trees[b]) for a, b in data.train.pairs]
    vectors = WordVectors([*data.vocabulary.words], data.vectors[1:])
    return Workload(cell, pairs, data.train.scores, vectors)


@dataclass(frozen=True)
class SomeOfSst(Sst):
    """A random sample of the training sentences, and a token few for dev and test."""

    sentences: int

    def corpus(self) -> Corpus:
        whole = super().corpus()
        train = whole.train.select(Random(0).sample(range(len(whole.train)), self.sentences))
        few = whole.dev.select([*range(10)])
        return replace(whole, train=train, dev=few, test=few)


def sst(source: SomeOfSst) -> Workload:
    """For the peers: single sentences, and each word's pieces already summed."""
    data = load_dataset(source, source.default_trees, Pieces(), Shape.BINARY)
    words = sorted({word for tree in data.trees for word in tree.words})
    matrix = np.array([data.vectors[[*data.vocabulary.split(word)]].sum(0) for word in words])
    examples: list[Example] = [(data.trees[number],) for (number,) in data.train.pairs]
    labels = dict(zip(data.trees, data.node_labels or (), strict=True))
    vectors = WordVectors(words, matrix)
    return Workload("binary", examples, data.train.scores, vectors, node_labels=labels)


def reworded(texts: Sequence[str], count: int, words: Sequence[str], random: Random) -> list[str]:
    """So many texts of random words, with the lengths of these."""
    lengths = cycle(len(text.split()) for text in texts)
    return [" ".join(random.choices(words, k=length)) for length in islice(lengths, count)]
