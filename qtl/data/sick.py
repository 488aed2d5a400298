"""SICK (Marelli et al. 2014), with reference parses and the GloVe 840B vectors of its words."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from qtl.data.download import GITHUB, Download, read_lines
from qtl.data.pairs import PairsFile, read_examples
from qtl.data.reading.dialect import Dialect, TargetKind, Wanted
from qtl.data.source import Corpus, GivenTrees, Source, WordVectors
from qtl.data.tree import Shape, Tree

FILES = Download(
    "SICK", "sick", f"{GITHUB}/p3i0t/TreeLSTM/1e0962fe46c0f50f2c42e8aba0e139bf826b622d/data/sick"
)
ORIGINALS = {"train": "SICK_train.txt", "dev": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}
PARENTS = {Shape.DEPENDENCY: "parents", Shape.BINARY: "cparents"}
WIDTH = 300
NOT_IN_GLOVE = {",", "bmxs", "midspeech", "the/some", "uninterestedly", "unstitching"}


@dataclass(frozen=True)
class Sick(Source):
    """The SemEval-2014 split: 4,500 training, 500 dev and 4,927 test pairs, scored from 1 to 5."""

    name = "sick"

    def corpus(self) -> Corpus:
        train, dev, test = _splits(FILES.fetch()).values()
        return Corpus(train, dev, test, (1.0, 5.0))

    def has_trees(self, shape: Shape) -> bool:
        return True

    def given_trees(self, shape: Shape) -> GivenTrees:
        folder = FILES.fetch()
        parsed: dict[str, tuple[str, str]] = {}
        for split, pairs in _splits(folder).items():
            for side, texts in (("a", pairs.left), ("b", pairs.right)):
                words = read_lines(folder / split / f"{side}.toks")
                parents = read_lines(folder / split / f"{side}.{PARENTS[shape]}")
                parsed.update(zip(texts, zip(words, parents, strict=True), strict=True))
        trees = {
            text: Tree(words.split(), list(map(int, parents.split())))
            for text, (words, parents) in parsed.items()
        }
        return GivenTrees("SICK's reference parses, from the Stanford parsers", trees.get)

    def own_vectors(self) -> WordVectors:
        folder = FILES.fetch()
        words = read_lines(folder / "sick.vocab")
        # The tensor's raw floats end the file, whose layout the checksum pins: nothing is
        # unpickled. Words that GloVe lacks have random filler there.
        floats = (folder / "sick_embed.pth").read_bytes()[-4 * WIDTH * len(words) :]
        matrix = np.frombuffer(floats, "<f4").reshape(len(words), WIDTH)
        real = [row for row, word in enumerate(words) if word not in NOT_IN_GLOVE]
        return WordVectors([words[row] for row in real], matrix[real])


@dataclass(frozen=True)
class SickEntailment(Sick):
    """The same pairs, labelled by whether the first sentence entails or contradicts the second."""

    name = "sick_entailment"

    def corpus(self) -> Corpus:
        splits = _splits(FILES.fetch(), "labels").values()
        return Corpus.labelled(splits, ("CONTRADICTION", "ENTAILMENT", "NEUTRAL"))


@lru_cache(maxsize=2)
def _splits(folder: Path, task: TargetKind = "scores") -> dict[str, PairsFile]:
    return {
        split: read_examples(folder / name, Dialect(), Wanted(2, task))
        for split, name in ORIGINALS.items()
    }
