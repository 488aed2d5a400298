"""The Stanford Sentiment Treebank (Socher et al. 2013): binary trees, labelled at every node."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import ClassVar, NamedTuple
from zipfile import ZipFile

from qtl.data.dataset import NO_LABEL
from qtl.data.download import Download
from qtl.data.pairs import PairsFile
from qtl.data.source import SPLITS, Corpus, GivenOrBalanced, GivenTrees, Source
from qtl.data.tree import Shape, Tree
from qtl.data.trees import TreeMaker
from qtl.data.trees.build import Bracket, binarize
from qtl.data.trees.treebank import word

FILES = Download("the Sentiment Treebank", "sst", "https://nlp.stanford.edu/sentiment")
ARCHIVE = "trainDevTestTrees_PTB.zip"
_TOKEN = re.compile(r"\(\d|\)|[^() ]+")  # a no-break space belongs to its word


class SentimentTree(NamedTuple):
    line: int
    text: str
    tree: Tree
    sentiments: tuple[int, ...]  # of each node, from 0 to 4; the root is last


@dataclass(frozen=True)
class Sst(Source):
    """Five classes: 8,544 training, 1,101 dev and 2,210 test sentences."""

    name = "sst"
    labels: ClassVar[tuple[str, ...]] = (
        "very negative", "negative", "neutral", "positive", "very positive",
    )  # fmt: skip
    places: ClassVar[tuple[int, ...]] = (0, 1, 2, 3, 4)  # of each sentiment, in `labels`

    @property
    def default_trees(self) -> TreeMaker:
        return GivenOrBalanced()

    def corpus(self) -> Corpus:
        splits = (
            PairsFile.of(
                Path(ARCHIVE, "trees", f"{split}.txt"),
                [(s.line, (s.text,), self.labels[self.places[s.sentiments[-1]]]) for s in kept],
            )
            for split, kept in self._sentences().items()
        )
        return Corpus.labelled(splits, self.labels)

    def has_trees(self, shape: Shape) -> bool:
        return shape is Shape.BINARY

    def given_trees(self, shape: Shape) -> GivenTrees:
        if not self.has_trees(shape):
            return super().given_trees(shape)
        splits = self._sentences()
        # Of a repeated text the first counts, so a training sentence keeps its own tree.
        trees = {s.text: s.tree for split in reversed(splits.values()) for s in reversed(split)}
        node_labels = {
            s.text: tuple(self.places[sentiment] for sentiment in s.sentiments)
            for s in reversed(splits["train"])
        }
        return GivenTrees("the Sentiment Treebank's own trees", trees.get, node_labels)

    def _sentences(self) -> dict[str, list[SentimentTree]]:
        archive = FILES.fetch() / ARCHIVE
        return {
            split: [s for s in _read(archive, split) if self.places[s.sentiments[-1]] != NO_LABEL]
            for split in SPLITS
        }


@dataclass(frozen=True)
class Sst2(Sst):
    """Two classes, without the neutral sentences: 6,920 training, 872 dev and 1,821 test."""

    name = "sst2"
    labels = ("negative", "positive")
    places = (0, 0, NO_LABEL, 1, 1)


@lru_cache(maxsize=len(SPLITS))
def _read(archive: Path, split: str) -> list[SentimentTree]:
    with ZipFile(archive) as files:
        rows = files.read(f"trees/{split}.txt").decode().rstrip().split("\n")
    return [_sentence(line, row) for line, row in enumerate(rows, start=1)]


def _sentence(line: int, brackets: str) -> SentimentTree:
    """From `(3 (2 It) (4 works))`. Inner nodes are numbered as their brackets close."""
    items: list[str | Bracket] = []
    unclosed: list[int] = []
    leaves: list[int] = []
    inner: list[int] = []
    for token in _TOKEN.findall(brackets):
        if token == ")":
            (inner if items[-1] is Bracket.CLOSE else leaves).append(unclosed.pop())
            items.append(Bracket.CLOSE)
        elif token[0] == "(":
            unclosed.append(int(token[1]))
            items.append(Bracket.OPEN)
        else:
            items.append(word(token))
    tree = binarize(items)
    return SentimentTree(line, " ".join(tree.words), tree, (*leaves, *inner))
