"""The order of work for a batch of trees: each distinct subtree once, lowest first."""

from array import array
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import MAX_WORDS, Tree
from qtl.data.vocabulary import Vocabulary
from qtl.engine.machine import Ints
from qtl.engine.steps import Step
from qtl.graph.ops import Kind, Link

_CACHED_WORDS = 2**16


class Forest(NamedTuple):
    """Trees as 32-bit numbers. A tree is its count of nodes, its count of words, its parents, and
    for each word its count of rows in the table of vectors, then those rows."""

    stream: bytes
    trees: int
    nodes: int

    @staticmethod
    def joined(parts: Sequence["Forest"]) -> "Forest":
        streams, trees, nodes = zip(*parts, strict=True)
        return Forest(b"".join(streams), sum(trees), sum(nodes))


class Flattener(dict[str, bytes]):
    """Turns trees into a `Forest`, and remembers how it wrote the words."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._split = vocabulary.split

    def __missing__(self, word: str) -> bytes:
        if len(self) > _CACHED_WORDS:
            self.clear()
        rows = self._split(word)
        written = array("i", (len(rows), *rows)).tobytes()
        if len(word) < 64:
            self[word] = written
        return written

    def __call__(self, trees: Sequence[Tree]) -> Forest:
        parts, nodes = [], 0
        for tree in trees:
            parts.append(_form(len(tree.words), tree.parents))
            parts += map(self.__getitem__, tree.words)
            nodes += len(tree.parents)
        return Forest(b"".join(parts), len(trees), nodes)


@lru_cache(maxsize=256)
def _form(words: int, parents: tuple[int, ...]) -> bytes:
    return array("i", (len(parents), words, *parents)).tobytes()


def batches(trees: Sequence[Tree], together: int = 1, size: int = 1024) -> Iterator[slice]:
    """Runs of trees with about `size` nodes, each a multiple of `together` long."""
    start = nodes = 0
    for stop, tree in enumerate(trees, start=1):
        nodes += len(tree.parents)
        if (nodes >= size and stop % together == 0) or stop == len(trees):
            yield slice(start, stop)
            start, nodes = stop, 0


class Schedule:
    """The rows of every kind of value, in levels, and the links between them.

    Level 0 has the words and the leaves, each further one a height, and the last the sentences.
    """

    def __init__(self, nodes: int, stream_bytes: int, sentences: int) -> None:
        """Room for forests up to this size, whose examples have that many sentences."""
        self.capacity = nodes
        self.stream = np.empty(stream_bytes // 4, np.int32)
        self.links = np.empty((len(Link), nodes), np.int32)
        self.bounds = np.empty((min(nodes, MAX_WORDS) + 2, len(Kind)), np.int32)  # [level, kind]
        self.word_rows = np.empty_like(self.stream)  # the distinct words' rows in the table
        self.word_starts = np.zeros(nodes + 1, np.int32)  # where each word's begin among those
        self.node_of = np.empty(nodes, np.int32)  # for the forest's own nodes, tree after tree
        self.summary = np.zeros(2, np.int32)  # the levels, and whether a word was unknown
        scratch = np.empty((13, 3 * nodes + 3), np.int32)
        arrays = self.links, self.bounds, self.word_rows, self.word_starts, self.node_of
        self._plan = Step("plan:plan", sentences, self.stream, *arrays, self.summary, scratch)
        self._bytes = self.stream.data.cast("B")

    @staticmethod
    def of(forest: Forest, sentences: int) -> "Schedule":
        schedule = Schedule(forest.nodes, len(forest.stream), sentences)
        schedule.plan(forest)
        return schedule

    @staticmethod
    def with_room(forest: Forest, sentences: int) -> "Schedule":
        """To plan this forest in, and most of those that will follow it."""
        nodes = 3 * forest.nodes // 2 + 256
        return Schedule(nodes, 2 * len(forest.stream) + 16 * nodes, sentences)

    def holds(self, forest: Forest) -> bool:
        return forest.nodes <= self.capacity and len(forest.stream) <= len(self._bytes)

    def plan(self, forest: Forest) -> None:
        self._bytes[: len(forest.stream)] = forest.stream
        self._plan(forest.trees, forest.nodes)

    @property
    def levels(self) -> int:
        return self.summary.item(0)

    @property
    def counts(self) -> Ints:
        """The rows of each kind."""
        return np.asarray(self.bounds[self.levels])

    def rows(self, kind: Kind) -> slice:
        return slice(self.bounds.item(0, kind), self.bounds.item(self.levels, kind))

    def read_at(self, nodes: NDArray[np.intp]) -> None:
        """Let these of the forest's nodes, not the roots, be the sentences and the examples."""
        self.links[Link.ROOT, : len(nodes)] = self.node_of[nodes]
        self.links[Link.FIRST, : len(nodes)] = np.arange(len(nodes))
        self.bounds[self.levels, [Kind.SENTENCE, Kind.EXAMPLE]] = len(nodes)

    def pieces(self) -> tuple[Ints, Ints]:
        """The distinct words' rows in the table, and where each word's begin among those."""
        words = self.bounds.item(self.levels, Kind.WORD)
        return self.word_rows[: self.word_starts.item(words)], self.word_starts[:words]
