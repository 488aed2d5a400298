"""What a model file holds, and the checks that it passes before a kernel may read it."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.vocabulary import Vocabulary, make_vocabulary
from qtl.engine.machine import Bytes, Floats
from qtl.engine.phases import Phases, results_of
from qtl.errors import require
from qtl.graph.ops import Kind
from qtl.graph.program import Program
from qtl.runtime.bits import even_levels, unpack

Tensors = dict[str, NDArray[Any]]

BETWEEN_WORDS = b"\xff"  # never part of UTF-8
_MAX_WORD_BYTES = 256  # on average
_MAX_PLANES = 8  # each is a pass over the bits, and only uneven levels need more
_FLOATS = "float32", "float16"


@dataclass(frozen=True)
class Header:
    """The file's description of itself."""

    program: Program
    groups: dict[str, int]  # the columns that share their scales, in stacks where not all do
    vocabulary: str  # its kind
    trees: dict[str, str]
    score_range: tuple[float, float]
    labels: tuple[str, ...]  # none for a model that scores
    threshold: float | None  # between two labels, or between scores of two values
    two_values: tuple[float, ...]  # the gold scores on either side of a threshold

    def __post_init__(self) -> None:
        (low, high), outputs = self.score_range, self.program.outputs
        require(-math.inf < low < high < math.inf, f"score_range is {self.score_range}")
        texts = [self.trees["kind"], *self.trees.values(), *self.labels]
        require(all(isinstance(text, str) for text in texts), "trees or labels are not text")
        require(self.threshold is None or math.isfinite(self.threshold), "threshold is not finite")
        sides = [*map(float, self.two_values)]
        require(len(sides) == 2 * (self.threshold is not None), "a threshold has two sides")
        require(all(type(n) is int and n > 0 for n in self.groups.values()), "a group is empty")
        wanted = {"sentence": Kind.SENTENCE, "logits": Kind.EXAMPLE, self.answer: Kind.EXAMPLE}
        require({name: op.kind for name, op in outputs.items()} == wanted, "its outputs are wrong")
        require(
            outputs[self.answer].width == max(1, len(self.labels)), "its labels are too few or many"
        )
        require(self.labels or self.program.sentences == 2, "only pairs have scores")
        for op in self.program.ops():
            require(op.name not in ("mask", "column"), f"{op.name} is only for training")
        Phases(self.program, results_of(self.program, tuple(outputs)))  # refuses outsized loops

    @property
    def answer(self) -> str:
        """The output that answers for an example."""
        return "probabilities" if self.labels else "score"


@dataclass(frozen=True, eq=False)
class Contents:
    header: Header
    tensors: Tensors

    def __post_init__(self) -> None:
        self._check(set(self.tensors))
        words = len(self.vocabulary.words)
        require(
            words == self.rows - 1, f"the vocabulary has {words:,} words, not {self.rows - 1:,}"
        )

    @property
    def rows(self) -> int:
        """Of the table of word vectors."""
        return len(self.tensors.get("vectors.values", self.tensors.get("vectors.codes", ())))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        limit = _MAX_WORD_BYTES * self.rows + 2**20
        *words, _ = (
            zlib.decompressobj()
            .decompress(self.tensors["vocabulary"].data, limit)
            .split(BETWEEN_WORDS)
        )
        return make_vocabulary(self.header.vocabulary, map(bytes.decode, words))

    def group(self, stack: str) -> int:
        return self.header.groups.get(stack, self.header.program.stacks[stack].columns)

    def codes(self, stack: str) -> Bytes:
        return unpack(self.tensors[f"{stack}.codes"], self.header.program.stacks[stack].columns)

    def is_packed(self, stack: str) -> bool:
        """Whether products with it work on the bits, and not on floats."""
        return 0 < len(self.tensors.get(f"{stack}.terms", ())) <= 1 + _MAX_PLANES

    def matrices(self, stack: str) -> Floats:
        """The quantized weights, [gates, rows, columns]."""
        if f"{stack}.values" in self.tensors:
            return self.tensors[f"{stack}.values"].astype(np.float32)
        codes, (terms, factors, scales) = self.codes(stack), self.terms(stack)
        groups, weights = np.arange(codes.shape[-1]) // self.group(stack), np.zeros(codes.shape)
        for term, scale in zip(terms, factors[:, None, None, None] * scales, strict=True):
            weights += (codes & term == term) * scale[..., groups]
        return weights.astype(np.float32)

    def terms(self, stack: str) -> tuple[Bytes, Floats, Floats]:
        """The terms, their factors, and the scales: [terms or 1, gates, rows, groups]."""
        terms, factors, scales = (
            self.tensors[f"{stack}.{part}"] for part in ("terms", "factors", "scales")
        )
        gates, rows, _ = self.header.program.stacks[stack]
        shape = len(scales), gates, rows, scales.shape[-1]
        return terms, factors, np.broadcast_to(scales.astype(np.float32), shape)

    def word_vectors(self) -> Floats:
        """[rows, width]"""
        return word_vectors(self.tensors)

    def _check(self, unseen: set[str]) -> None:
        def tensor(
            name: str, dtypes: tuple[str, ...], *shape: int | range | tuple[int, int]
        ) -> Any:
            require(name in unseen, f"the tensor {name!r:.80} is missing")
            unseen.remove(name)
            found, sizes = self.tensors[name], [(n,) if isinstance(n, int) else n for n in shape]
            fits = found.ndim == len(sizes) and all(
                n in each for n, each in zip(found.shape, sizes, strict=True)
            )
            require(
                fits and found.dtype.name in dtypes,
                f"{name} is {found.dtype} {[*found.shape]}, but must be {dtypes[0]} {[*shape]}",
            )
            require(np.isfinite(found).all(), f"{name} holds a value that is not a finite number")
            return found

        program, bits = self.header.program, range(1, 9)
        tensor("vocabulary", ("uint8",), range(2**31))
        if "vectors.values" in unseen:
            tensor("vectors.values", ("float32",), self.rows, program.inputs)
        else:
            codes = tensor("vectors.codes", ("uint8",), self.rows, bits, -(-program.inputs // 8))
            tensor("vectors.factors", ("float32",), 1 + codes.shape[1])
            tensor("vectors.scales", _FLOATS, self.rows)
            tensor("vectors.mean", _FLOATS, program.inputs)
        for name, shape in program.vectors.items():
            tensor(name, _FLOATS, *shape)
        for name, (gates, rows, columns) in program.stacks.items():
            if f"{name}.values" in unseen:
                tensor(f"{name}.values", _FLOATS, gates, rows, columns)
                continue
            codes = tensor(f"{name}.codes", ("uint8",), gates, rows, bits, -(-columns // 8))
            top = 2 ** codes.shape[2]
            terms = tensor(f"{name}.terms", ("uint8",), range(1, 257)).tolist()
            require(
                terms[0] == 0 and terms == sorted(set(terms)) and terms[-1] < top,
                f"{name}.terms must rise from 0 and stay below {top}",
            )
            tensor(f"{name}.factors", ("float32",), len(terms))
            groups = -(-columns // self.group(name))
            tensor(f"{name}.scales", _FLOATS, (1, len(terms)), gates, (1, rows), groups)
        require(not unseen, f"these tensors are out of place: {sorted(unseen)!r:.200}")


def word_vectors(tensors: Tensors) -> Floats:
    if "vectors.values" in tensors:
        return tensors["vectors.values"]
    levels, mean = even_levels(tensors["vectors.factors"]), tensors["vectors.mean"]
    values: Floats = levels[unpack(tensors["vectors.codes"], len(mean))]
    values *= tensors["vectors.scales"][:, None]
    values[1:] += mean
    return values


def joined_words(words: tuple[str, ...]) -> Bytes:
    return compressed(b"".join(word.encode() + BETWEEN_WORDS for word in words))


def compressed(joined: bytes) -> Bytes:
    return np.frombuffer(zlib.compress(joined, 9), np.uint8)
