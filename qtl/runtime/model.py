"""A loaded model: sentences in, scores and root states out."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker, maker_for
from qtl.data.vocabulary import UNKNOWN, Vocabulary
from qtl.errors import QtlError, require
from qtl.kernels.jit import Floats, Pinned
from qtl.kernels.schedule import batches, plant
from qtl.kernels.simd import padded
from qtl.runtime.format import Header, Tensors, read, split_words
from qtl.runtime.layout import lay_out

log = logging.getLogger(__name__)

Sentence = str | Tree

_KERNELS = {
    Shape.DEPENDENCY: "qtl.kernels.scoring:run_childsum",
    Shape.BINARY: "qtl.kernels.scoring:run_binary",
}
_NO_STATES, _NO_SCORES = np.empty((0, 0), np.float32), np.empty(0)
_REMEMBERED_WORDS = 10_000


def load(path: str | os.PathLike[str], trees: str | TreeMaker | None = None) -> "Model":
    """Open a model file. Text gets the trees it was trained on, unless `trees` names others."""
    return Model(*read(Path(path).expanduser()), trees)


class Model:
    """Scores pairs of sentences, each a text or a `Tree`. Safe to share between threads."""

    def __init__(
        self,
        header: Header,
        tensors: Tensors,
        trees: str | TreeMaker | None = None,
        warn: bool = True,  # of unknown words
    ) -> None:
        self.header, self.shape, self.score_range = header, header.shape, header.score_range
        self.trees_origin = header.trees
        self._chosen = maker_for(trees) if isinstance(trees, str) else trees
        self._vocabulary = Vocabulary(split_words(tensors["vocabulary"]))
        self._warn, self._reported = warn, set[str]()
        self._weights, self._kernel = lay_out(header, tensors), Pinned(_KERNELS[self.shape])

    def score(self, a: Sentence, b: Sentence) -> float:
        """How related the two sentences are, on the scale of the training scores."""
        scores = np.empty(1)
        self._run(self.trees((a, b)), _NO_STATES, scores)
        return scores.item()

    def score_many(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> NDArray[np.float64]:
        """The score of each pair."""
        trees = self.trees(list(_sides(pairs)))
        scores = np.empty(len(trees) // 2)
        for part in batches(trees, together=2):
            self._run(trees[part], _NO_STATES, scores[part.start // 2 : part.stop // 2])
        return scores

    def embed(self, sentences: Iterable[Sentence]) -> Floats:
        """Each sentence's root state, [sentences, hidden]."""
        require(not isinstance(sentences, Sentence), "embed takes a list of sentences")
        trees, hidden = self.trees(list(sentences)), self.header.hidden
        states = np.empty((len(trees), padded(hidden)), np.float32)
        for part in batches(trees):
            self._run(trees[part], states[part], _NO_SCORES)
        return np.ascontiguousarray(states[:, :hidden])

    def trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """The trees that this model reads for these sentences."""
        trees: list[Any] = list(sentences)
        if texts := [place for place, text in enumerate(trees) if isinstance(text, str)]:
            try:
                parsed = self._maker.parse([trees[place] for place in texts], self.shape)
            except TextError as error:
                raise TextError(str(error), texts[error.index]) from None
            for place, tree in zip(texts, parsed, strict=True):
                trees[place] = tree
        for place, tree in enumerate(trees):
            if not isinstance(tree, Tree):
                raise TextError(f"a sentence is a text or a qtl.Tree, not {tree!r:.60}", place)
            if len(tree.parents) != (nodes := self.shape.nodes(len(tree.words))):
                raise TextError(
                    f"this model reads {self.shape} trees: {len(tree.words)} words need "
                    f"{nodes} parents, not {len(tree.parents)}",
                    place,
                )
        return trees

    def unknown_words(self, sentences: Sequence[Sentence]) -> list[str]:
        """The distinct words that have no vector, and are read as zeros."""
        words = dict.fromkeys(word for tree in self.trees(sentences) for word in tree.words)
        rows = self._vocabulary.rows(words)
        return [word for word, row in zip(words, rows, strict=True) if row == UNKNOWN]

    @cached_property
    def _maker(self) -> TreeMaker:
        maker = self._chosen or maker_for(self.trees_origin)
        if isinstance(maker, Given):
            source = self.trees_origin.get("source", "its data")
            raise QtlError(
                f"this model was trained on {self.shape} trees from {source}, and needs trees like "
                "them: pass qtl.Tree(words, parents), or --parses. To accept another kind, at some "
                "cost in accuracy, use qtl.load(path, trees=...) or --trees, with stanza, balanced "
                "or chain."
            )
        return maker

    def _run(self, trees: Sequence[Tree], states: Floats, scores: NDArray[np.float64]) -> None:
        unknown = self._kernel(self._weights, plant(trees, self._vocabulary), states, scores)
        if unknown and self._warn:
            self._report(self.unknown_words(trees))

    def _report(self, unknown: list[str]) -> None:
        """Warn about each unknown word once."""
        if new := [word for word in unknown if word not in self._reported]:
            if len(self._reported) > _REMEMBERED_WORDS:
                self._reported.clear()
            self._reported.update(new)
            more = f" and {len(new) - 8:,} more" if len(new) > 8 else ""
            log.warning("Unknown words, read as zeros: %s%s", ", ".join(map(repr, new[:8])), more)


def _sides(pairs: Iterable[tuple[Sentence, Sentence]]) -> Iterator[Sentence]:
    for place, pair in enumerate(pairs):
        if isinstance(pair, Sentence) or len(pair) != 2:
            raise QtlError(f"score_many takes pairs of sentences, and item {place} is {pair!r:.60}")
        yield from pair
