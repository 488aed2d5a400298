"""A loaded model: sentences in, scores and root states out."""

import logging
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker, maker_for
from qtl.data.vocabulary import UNKNOWN, Vocabulary
from qtl.errors import QtlError, require
from qtl.kernels.jit import Floats, Ints
from qtl.kernels.schedule import batches, plant
from qtl.kernels.scoring import binary_states, childsum_states, relate
from qtl.runtime import layout
from qtl.runtime.format import read, split_words

log = logging.getLogger(__name__)

Sentence = str | Tree

_STATES = {Shape.DEPENDENCY: childsum_states, Shape.BINARY: binary_states}
_REMEMBERED_WORDS = 10_000


def load(path: str | os.PathLike[str], trees: str | TreeMaker | None = None) -> "Model":
    """Open a model file. Text gets the trees it was trained on, unless `trees` names others."""
    return Model(Path(path).expanduser(), trees)


class Model:
    """Scores pairs of sentences, each a text or a `Tree`. Safe to share between threads."""

    def __init__(self, path: Path, trees: str | TreeMaker | None = None) -> None:
        header, tensors = read(path)
        self.header, self.shape, self.score_range = header, header.shape, header.score_range
        self.trees_origin = header.trees
        self._chosen = maker_for(trees) if isinstance(trees, str) else trees
        self._vocabulary = Vocabulary(split_words(tensors["vocabulary"]))
        self._reported: set[str] = set()
        self._cell = (
            layout.word_vectors(header, tensors),
            tuple(layout.matrices(header, tensors, name) for name in header.stacks()),
            layout.pad(tensors["bias"], -1),
        )
        self._head = layout.head(header, tensors)

    def score(self, a: Sentence, b: Sentence) -> float:
        """How related the two sentences are, on the scale of the training scores."""
        trees = self.trees((a, b))
        forest = plant(trees, self._vocabulary)
        if np.count_nonzero(forest.words) < len(forest.words):  # UNKNOWN is row 0
            self._report(self.unknown_words(trees))
        return float(relate(self._head, *_STATES[self.shape](forest, *self._cell))[0])

    def score_many(self, pairs: Iterable[tuple[Sentence, Sentence]]) -> NDArray[np.float64]:
        """The score of each pair."""
        parts = self._in_batches(list(_sides(pairs)), together=2)
        scores = [relate(self._head, h, roots) for h, roots in parts]
        return np.concatenate([np.empty(0), *scores])

    def embed(self, sentences: Iterable[Sentence]) -> Floats:
        """Each sentence's root state, [sentences, hidden]."""
        require(not isinstance(sentences, Sentence), "embed takes a list of sentences")
        hidden, parts = self.header.hidden, self._in_batches(list(sentences))
        states = [h[roots, :hidden] for h, roots in parts]
        return np.concatenate([np.empty((0, hidden), np.float32), *states])

    def trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
        """The trees that this model reads for these sentences."""
        texts = [sentence for sentence in sentences if isinstance(sentence, str)]
        try:
            parsed = iter(self._maker.parse(texts, self.shape) if texts else ())
        except TextError as error:
            raise TextError(str(error), sentences.index(texts[error.index])) from None
        trees = [next(parsed) if isinstance(s, str) else s for s in sentences]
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

    def _in_batches(
        self, sentences: Sequence[Sentence], together: int = 1
    ) -> Iterator[tuple[Floats, Ints]]:
        trees = self.trees(sentences)
        self._report(self.unknown_words(trees))
        for part in batches(trees, together):
            yield _STATES[self.shape](plant(part, self._vocabulary), *self._cell)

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
