"""Search by meaning: texts' vectors at length 1, and those nearest to a query's."""

import hashlib
import os
from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.data.atomic import write_atomically
from qtl.data.trees import TextError
from qtl.engine.machine import Floats, empty, padded
from qtl.engine.steps import Step
from qtl.errors import QtlError, require
from qtl.runtime.format import encode, opened, to_bytes
from qtl.runtime.inputs import Sentence, sentences_of
from qtl.runtime.unknown import Policy, UnknownWords

if TYPE_CHECKING:
    from qtl.runtime.model import LoadedModel

VERSION = 1
_ROWS, _COSINES = 4096, 2**24  # in memory at once: trees or copied vectors, and cosines
_ROUNDING = 1e-4  # more than two orders of summing a cosine differ by


class Hits(NamedTuple):
    """Best first. Of equal cosines, the earlier position comes first."""

    positions: NDArray[np.intp]
    cosines: Floats


class _Rounded:
    """The vectors at a byte a number, since a search waits for memory more than for arithmetic."""

    def __init__(self, vectors: Floats) -> None:
        self._step = float(max(vectors.max(initial=1e-30), -vectors.min(initial=0))) / 127
        self._rows = empty(*vectors.shape, dtype=np.int8)
        self.error = 0.0  # no cosine is further off than the longest rest
        for start in range(0, len(vectors), _ROWS):
            steps = vectors[start : start + _ROWS] / self._step
            self._rows[start : start + _ROWS] = whole = steps.round()
            rest = np.subtract(steps, whole, out=steps)
            self.error = max(self.error, self._step * float(np.vecdot(rest, rest).max()) ** 0.5)

    def cosines(self, query: Floats) -> Floats:
        x, out = np.zeros(padded(len(query)), np.float32), np.empty(len(self._rows), np.float32)
        x[: len(query)] = query * self._step
        Step("search:dots", self._rows, x, out)(0, len(out))
        return out


class Index:
    """From `model.index` or `model.load_index`. Safe to share between threads."""

    def __init__(self, model: "LoadedModel", vectors: Floats) -> None:
        self.model, self.vectors, self._rounded = model, vectors, _Rounded(vectors)

    @staticmethod
    def of(model: "LoadedModel", texts: Iterable[object], unknown: Policy | None) -> "Index":
        return Index(model, _directions(model, texts, unknown))

    def __len__(self) -> int:
        return len(self.vectors)

    def search(self, query: Sentence, k: int = 5, *, unknown: Policy | None = None) -> Hits:
        """The `k` texts nearest to the query, or all if there are fewer."""
        require(
            isinstance(query, Sentence),
            f"a query is a text or a qtl.Tree, not a {type(query).__name__}: "
            "for several, use search_many",
        )
        (vector,) = _unit(self.model.embed([query], unknown=unknown))
        rough, error = self._rounded.cosines(vector), self._rounded.error
        return self._nearest(vector, rough, self._count(k), error)

    def search_many(
        self, queries: Iterable[object], k: int = 5, *, unknown: Policy | None = None
    ) -> Hits:
        """As `search`, with a row for each query."""
        k, vectors = self._count(k), _directions(self.model, queries, unknown)
        positions, cosines = (np.empty((len(vectors), k), kind) for kind in (np.intp, np.float32))
        step = 1 + _COSINES // (1 + len(self))
        for start in range(0, len(vectors), step):
            for row, rough in enumerate(vectors[start : start + step] @ self.vectors.T, start):
                positions[row], cosines[row] = self._nearest(vectors[row], rough, k)
        return Hits(positions, cosines)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the vectors and a digest of the model, and none of the texts."""
        description = {"index": VERSION, "model": _digest(self.model)}
        write_atomically(Path(path).expanduser(), to_bytes(description, {"vectors": self.vectors}))

    @staticmethod
    def load(model: "LoadedModel", path: str | os.PathLike[str]) -> "Index":
        with opened(Path(path).expanduser(), "index") as (fields, tensors):
            require("index" in fields, "it is not an index, as index.save writes one")
            require(
                fields["index"] == VERSION,
                f"it has format {fields['index']!r:.20}, and this qtl reads format {VERSION}. "
                "Upgrade qtl.",
            )
            require(
                fields["model"] == _digest(model),
                "another model made it. Load it with that model, or index the texts again.",
            )
            vectors, width = tensors["vectors"], _width(model)
            require(
                vectors.dtype == np.float32 and vectors.shape[1:] == (width,),
                f"vectors is {vectors.dtype} {[*vectors.shape]}, not float32 [texts, {width}]",
            )
            squares = np.einsum("ij,ij->i", vectors, vectors)
            is_sound = (squares == 0) | (abs(squares - 1) < _ROUNDING)
            require(is_sound.all(), "it is damaged: a vector's length is not 1")
        return Index(model, vectors)

    def _count(self, k: int) -> int:
        require(
            isinstance(k, Integral) and not isinstance(k, bool) and k > 0,
            f"k must be a whole number from 1, not {k!r:.60}",
        )
        return min(k, len(self))

    def _nearest(self, query: Floats, rough: Floats, k: int, error: float = 0) -> Hits:
        """Each row that may be among the best, if `rough` is off by `error`, is summed again alone.

        A matrix product rounds by a row's place. This way equal texts tie, whatever came along.
        """
        if not k:
            return Hits(np.empty(0, np.intp), rough)
        near = np.flatnonzero(rough >= np.partition(rough, -k)[-k] - 2 * error - _ROUNDING)
        cosines = np.empty(len(near), np.float32)
        for start in range(0, len(near), _ROWS):
            rows = slice(start, start + _ROWS)
            np.add.reduce(self.vectors[near[rows]] * query, axis=1, out=cosines[rows])
        best = (-cosines).argsort(kind="stable")[:k]
        return Hits(near[best], cosines[best].clip(-1, 1))


def _directions(model: "LoadedModel", examples: Iterable[object], unknown: Policy | None) -> Floats:
    """As `embed`, at length 1, and with the trees of only a few texts in memory at once."""
    texts = sentences_of(examples, 1)
    vectors = np.empty((len(texts), _width(model)), np.float32)
    for start in range(0, len(texts), _ROWS):
        some = texts[start : start + _ROWS]
        try:
            vectors[start : start + _ROWS] = _unit(model.embed(some, unknown=unknown))
        except TextError as error:
            place = start + error.index
            raise TextError(f"item {place}: {error}", place) from None
        except QtlError:  # whose message counts from `start`
            for place in UnknownWords(model.contents.vocabulary).causes(model.trees(some), 1):
                _require_readable(model, some[place], start + place, unknown)
            raise
    return vectors


def _require_readable(
    model: "LoadedModel", text: Sentence, place: int, unknown: Policy | None
) -> None:
    try:
        model.embed([text], unknown=unknown)
    except QtlError as error:
        raise QtlError(f"item {place}: {error}") from None


def _unit(vectors: Floats) -> Floats:
    """A vector of zeros stays so, and has the cosine 0 with every other."""
    lengths = np.sqrt(np.vecdot(vectors, vectors, dtype=np.float64))[:, None]
    require(lengths.max() < np.inf, "the model gives a text a vector that is not finite")
    vectors /= np.maximum(lengths, 1e-300)
    return vectors


def _width(model: "LoadedModel") -> int:
    return model.contents.header.program.outputs["sentence"].width


def _digest(model: "LoadedModel") -> str:
    return hashlib.sha256(encode(model.contents)).hexdigest()
