"""A file's word vectors, as the kernels read them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.engine.machine import Floats, padded
from qtl.engine.schedule import Schedule
from qtl.engine.steps import Step
from qtl.graph.ops import Op, span
from qtl.runtime.bits import even_levels
from qtl.runtime.contents import Contents
from qtl.runtime.products import Dense

STEPS = 3  # from the mean to the largest level, at one or two bits


class WordReader:
    """A word of one or two bits is the mean plus whole `STEPS`, which are quicker to multiply.

    Where only packed products read it, they get just that rest: W x = W rest + W mean. `of_mean`
    then has the second term of each, as a matrix of one column.
    """

    def __init__(self, contents: Contents) -> None:
        tensors, width = contents.tensors, padded(contents.header.program.inputs)
        self.of_mean: dict[Op, Dense] = {}
        if "vectors.values" in tensors:
            self._table = [_widened(tensors["vectors.values"], width)]
            return
        factors, scales, mean = (
            tensors[f"vectors.{part}"].astype(np.float32) for part in ("factors", "scales", "mean")
        )
        for product in _products_in_steps(contents):
            weights = contents.matrices(product.arguments[0])[span(product)]
            self.of_mean[product] = Dense.of(weights @ mean[:, None])
        mean = _widened(mean * (not self.of_mean), width)
        self._table = [_widened(tensors["vectors.codes"], width // 8), factors, scales, mean]

    def step(self, trees: Schedule, x: Floats, known: Floats) -> Step:
        """Fills `x`, and counts in `known` how often each word has the mean."""
        words = trees.word_rows, trees.word_starts
        if len(self._table) == 1:
            return Step("words:read_floats", *words, *self._table, x)
        return Step("words:read_codes", *words, *self._table, x, known)


def _products_in_steps(contents: Contents) -> list[Op]:
    """All that read a word, or none."""
    program = contents.header.program
    sizes = np.abs(even_levels(contents.tensors["vectors.factors"]))
    steps = np.round(STEPS * sizes / (sizes.max() or 1), 5)
    readers = [op for op in program.ops() if any(x.name == "word" for x in op.inputs)]
    fits = (
        contents.header.vocabulary == "words"  # a sum of pieces has several scales
        and (steps == steps.round()).all()
        and all(op.name != "word" for op in (*program.leaf, *program.inner))
        and all(op.name == "project" and contents.is_packed(op.arguments[0]) for op in readers)
    )
    return readers if fits else []


def _widened(array: NDArray[Any], width: int) -> NDArray[Any]:
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, width - array.shape[-1])])
