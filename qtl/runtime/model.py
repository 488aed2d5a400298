"""A loaded model: sentences in, scores, labels and vectors out."""

import math
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Tree
from qtl.data.trees import Given, TextError, TreeMaker, maker_for
from qtl.engine.machine import Floats
from qtl.errors import QtlError, require
from qtl.runtime.contents import Contents
from qtl.runtime.format import read
from qtl.runtime.index import Index
from qtl.runtime.inputs import Sentence, sentences_of
from qtl.runtime.scorer import Scorer
from qtl.runtime.unknown import Policy, UnknownWords, check_policy

Examples = Iterable[object]


def load(
    path: str | os.PathLike[str], trees: str | TreeMaker | None = None, unknown: Policy = "refuse"
) -> "LoadedModel":
    """Open a model file. Text gets the trees it was trained on, unless `trees` names others.

    Text with too many unknown words gets no answer, unless `unknown` is "zeros", here or in a call.
    """
    return LoadedModel(read(Path(path).expanduser()), trees, unknown)


class LoadedModel:
    """Reads sentences, each a text or a `Tree`. Safe to share between threads."""

    def __init__(
        self, contents: Contents, trees: str | TreeMaker | None = None, unknown: Policy = "refuse"
    ) -> None:
        self.contents, header = contents, contents.header
        self.shape, self.sentences = header.program.shape, header.program.sentences
        self.labels, self.threshold = header.labels, header.threshold
        self.score_range, self.trees_origin = header.score_range, header.trees
        self._chosen = maker_for(trees) if isinstance(trees, str) else trees
        self._unknown, self._default = UnknownWords(contents.vocabulary), check_policy(unknown)
        self._scorer, self._answer = Scorer(contents), (header.answer,)

    def score(self, a: Sentence, b: Sentence, *, unknown: Policy | None = None) -> float:
        """How related the two sentences are, on the scale of the training scores."""
        low, high = self._scale()
        return low + (high - low) * self._one((a, b), unknown)[0]

    def score_many(self, pairs: Examples, *, unknown: Policy | None = None) -> NDArray[np.float64]:
        """The score of each pair, or NaN where the model cannot read it."""
        low, high = self._scale()
        return low + (high - low) * self._many(pairs, unknown)[:, 0]

    def classify(self, *sentences: Sentence, unknown: Policy | None = None) -> str | float | None:
        """The label of one sentence, or of a pair. Scores of two values count as two labels."""
        require(
            len(sentences) == self.sentences,
            f"this model classifies {('one sentence', 'a pair of sentences')[self.sentences - 1]}",
        )
        return self.decide(self._one(sentences, unknown))

    def classify_many(self, examples: Examples, *, unknown: Policy | None = None) -> list[Any]:
        """The label of each example, or None where the model cannot read it."""
        return [*map(self.decide, self._many(examples, unknown).tolist())]

    def probabilities(
        self, examples: Examples, *, unknown: Policy | None = None
    ) -> NDArray[np.float64]:
        """[examples, labels], with NaN where the model cannot read an example."""
        require(self.labels, "this model gives scores, not labels: use score or score_many")
        return self._many(examples, unknown)

    def decide(self, answer: list[float]) -> str | float | None:
        """The label that one row of `probabilities` stands for."""
        require(self.labels or self.threshold is not None, "this model gives scores: use score")
        if math.isnan(answer[0]):
            return None
        if self.threshold is None:
            return self.labels[answer.index(max(answer))]
        low, high = self.score_range  # which for two labels is 0 to 1
        sides = self.labels or self.contents.header.two_values
        return sides[low + (high - low) * answer[-1] >= self.threshold]

    def embed(self, sentences: Examples, *, unknown: Policy | None = None) -> Floats:
        """Each sentence's vector, as the head reads it: [sentences, hidden]."""
        trees, policy = self.trees(sentences), self._policy(unknown)
        (vectors,), met_unknown = self._scorer.rows(trees, ("sentence",))
        if met_unknown:
            self._unknown.require_readable(trees, 1, policy)
        return vectors

    def index(self, texts: Examples, *, unknown: Policy | None = None) -> Index:
        """Read the texts once, to search them by their vectors."""
        return Index.of(self, texts, unknown)

    def load_index(self, path: str | os.PathLike[str]) -> Index:
        """Open what `index.save` wrote with this model."""
        return Index.load(self, path)

    def states(self, sentence: Sentence, *, unknown: Policy | None = None) -> Floats:
        """[nodes, states, hidden], in the order of `Tree.parents` and of the cell's `states`."""
        trees, policy = self._trees([sentence]), self._policy(unknown)
        done = self._scorer.run(trees, ("states",))
        states = done.values["states"][done.trees.node_of[: len(trees[0].parents)]]
        self._scorer.give_back(done)
        self._unknown.require_readable(trees, 1, policy)
        return states

    def matrices(self) -> dict[str, Floats]:
        """The quantized weights of each stack, [gates, rows, columns], before any LayerNorm."""
        stacks = self.contents.header.program.stacks
        return {name.removeprefix("cell."): self.contents.matrices(name) for name in stacks}

    def trees(self, sentences: Examples) -> list[Tree]:
        """The trees that this model reads for these sentences."""
        return self._trees(sentences_of(sentences, 1))

    def unknown_words(self, sentences: Examples) -> list[str]:
        """The distinct words that have no vector."""
        return self._unknown.among(self.trees(sentences))

    def unreadable(self, examples: Examples) -> dict[int, str]:
        """The place of each example that has too many unknown words for an answer, and why."""
        trees = self._trees(sentences_of(examples, self.sentences))
        return self._unknown.causes(trees, self.sentences)

    def _one(self, sentences: Sequence[Sentence], unknown: Policy | None) -> list[float]:
        trees, policy = self._trees(sentences), self._policy(unknown)
        done = self._scorer.run(trees, self._answer)
        answer, met_unknown = done.values[self._answer[0]][0, 0].tolist(), done.met_unknown
        self._scorer.give_back(done)
        if met_unknown:
            self._unknown.require_readable(trees, self.sentences, policy)
        return answer  # type: ignore[no-any-return]

    def _many(self, examples: Examples, unknown: Policy | None) -> NDArray[np.float64]:
        trees, policy = self._trees(sentences_of(examples, self.sentences)), self._policy(unknown)
        (answers,), met_unknown = self._scorer.rows(trees, self._answer)
        if met_unknown:
            answers[self._unknown.unreadable(trees, self.sentences, policy)] = np.nan
        return answers.astype(np.float64)

    def _scale(self) -> tuple[float, float]:
        if self.labels:
            raise QtlError("this model gives labels, not scores: use classify or probabilities")
        return self.score_range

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
