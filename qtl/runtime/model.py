"""A loaded model: sentences in, scores and root states out."""

import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker, maker_for
from qtl.data.vocabulary import Vocabulary
from qtl.errors import QtlError
from qtl.kernels.jit import Floats, Pinned
from qtl.kernels.schedule import batches, plant
from qtl.kernels.simd import padded
from qtl.runtime.format import Header, Tensors, read, split_words
from qtl.runtime.inputs import Sentence, sentences_of
from qtl.runtime.layout import lay_out
from qtl.runtime.unknown import Policy, UnknownWords, check_policy

_KERNELS = {
    Shape.DEPENDENCY: "qtl.kernels.scoring:run_childsum",
    Shape.BINARY: "qtl.kernels.scoring:run_binary",
}
_NO_STATES, _NO_SCORES = np.empty((0, 0), np.float32), np.empty(0)


def load(
    path: str | os.PathLike[str], trees: str | TreeMaker | None = None, unknown: Policy = "refuse"
) -> "Model":
    """Open a model file. Text gets the trees it was trained on, unless `trees` names others.

    Text with too many unknown words gets no answer, unless `unknown` is "zeros", here or in a call.
    """
    return Model(*read(Path(path).expanduser()), trees, unknown)


class Model:
    """Scores pairs of sentences, each a text or a `Tree`. Safe to share between threads."""

    def __init__(
        self,
        header: Header,
        tensors: Tensors,
        trees: str | TreeMaker | None = None,
        unknown: Policy = "refuse",
        warn: bool = True,  # of unknown words
    ) -> None:
        self.header, self.shape, self.score_range = header, header.shape, header.score_range
        self.trees_origin = header.trees
        self._chosen = maker_for(trees) if isinstance(trees, str) else trees
        self._vocabulary = Vocabulary(split_words(tensors["vocabulary"]))
        self._unknown, self._default = UnknownWords(self._vocabulary, warn), check_policy(unknown)
        self._weights, self._kernel = lay_out(header, tensors), Pinned(_KERNELS[self.shape])

    def score(self, a: Sentence, b: Sentence, *, unknown: Policy | None = None) -> float:
        """How related the two sentences are, on the scale of the training scores."""
        trees, scores, policy = self._trees((a, b)), np.empty(1), self._policy(unknown)
        if self._run(trees, _NO_STATES, scores):
            self._unknown.require_readable(trees, 2, policy)
        return scores.item()

    def score_many(
        self, pairs: Iterable[object], *, unknown: Policy | None = None
    ) -> NDArray[np.float64]:
        """The score of each pair, or NaN where the model cannot read it."""
        trees, policy = self._trees(sentences_of(pairs, 2)), self._policy(unknown)
        scores, met_unknown = np.empty(len(trees) // 2), False
        for part in batches(trees, together=2):
            rows = slice(part.start // 2, part.stop // 2)
            met_unknown |= self._run(trees[part], _NO_STATES, scores[rows])
        if met_unknown:
            scores[self._unknown.unreadable(trees, 2, policy)] = np.nan
        return scores

    def embed(self, sentences: Iterable[object], *, unknown: Policy | None = None) -> Floats:
        """Each sentence's root state, [sentences, hidden]."""
        trees, policy, hidden = self.trees(sentences), self._policy(unknown), self.header.hidden
        states, met_unknown = np.empty((len(trees), padded(hidden)), np.float32), False
        for part in batches(trees):
            met_unknown |= self._run(trees[part], states[part], _NO_SCORES)
        if met_unknown:
            self._unknown.require_readable(trees, 1, policy)
        return np.ascontiguousarray(states[:, :hidden])

    def trees(self, sentences: Iterable[object]) -> list[Tree]:
        """The trees that this model reads for these sentences."""
        return self._trees(sentences_of(sentences, 1))

    def unknown_words(self, sentences: Iterable[object]) -> list[str]:
        """The distinct words that have no vector."""
        return self._unknown.among(self.trees(sentences))

    def unreadable(self, examples: Iterable[object]) -> dict[int, str]:
        """The place of each example that has too many unknown words for an answer, and why."""
        return self._unknown.causes(self._trees(sentences_of(examples, 2)), 2)

    def _policy(self, unknown: Policy | None) -> Policy:
        return self._default if unknown is None else check_policy(unknown)

    def _trees(self, sentences: Sequence[Sentence]) -> list[Tree]:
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

    def _run(self, trees: Sequence[Tree], states: Floats, scores: NDArray[np.float64]) -> bool:
        """Fill in the states or the scores. Return whether a word was unknown."""
        return bool(self._kernel(self._weights, plant(trees, self._vocabulary), states, scores))
