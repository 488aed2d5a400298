"""From a source to a data set that is ready to train on."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from qtl.data.dataset import Dataset, Split
from qtl.data.fingerprint import fingerprint
from qtl.data.pairs import PairsFile
from qtl.data.source import Source
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker
from qtl.data.vectors import Vectors, WordVectors
from qtl.data.vocabulary import UNKNOWN, Vocabulary
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

MAX_UNKNOWN_SHARE = 0.9


def load_dataset(source: Source, trees: TreeMaker, vectors: Vectors, shape: Shape) -> Dataset:
    """Read, parse and check a data set, once a process unless one of its files is edited.

    The vectors are floats: training applies `vectors.bits`. Callers share the result.
    """
    files = [*source.editable_files, *filter(None, [vectors.path])]
    return _load(source, trees, replace(vectors, bits=32), shape, tuple(map(fingerprint, files)))


@lru_cache(maxsize=8)
def _load(
    source: Source, maker: TreeMaker, vectors: Vectors, shape: Shape, fingerprints: tuple[str, ...]
) -> Dataset:
    corpus = source.corpus()
    files = (corpus.train, corpus.dev, corpus.test)
    own = None if vectors.path else source.own_vectors()
    numbers: dict[str, int] = {}
    train, dev, test = (_number(file, numbers) for file in files)
    texts = tuple(numbers)

    try:
        if isinstance(maker, Given):
            given = source.given_trees(shape)
            trees = [given.find(text) for text in texts]
            origin = maker.origin() | {"source": given.source}
        else:
            trees, origin = list(maker.parse(texts, shape)), maker.origin()
    except TextError as error:
        raise QtlError(str(error)) from None

    counts = Counter(chain.from_iterable(tree.words for tree in trees))
    vocabulary, matrix = _keep_used(own, counts, vectors)
    dataset = Dataset(
        source.name, texts, tuple(trees), origin, train, dev, test, corpus.score_range,
        vocabulary, matrix, digest="",
    )  # fmt: skip
    return replace(dataset, digest=_digest(dataset))


def _number(file: PairsFile, numbers: dict[str, int]) -> Split:
    """The file's pairs as numbers of sentences; new sentences are added to `numbers`."""
    texts = chain.from_iterable(zip(file.left, file.right, strict=True))
    pairs = np.fromiter((numbers.setdefault(text, len(numbers)) for text in texts), np.int32)
    return Split(file.ids, pairs.reshape(-1, 2), file.scores)


def _keep_used(
    found: WordVectors, counts: Counter[str], settings: Vectors
) -> tuple[Vocabulary, NDArray[np.float32]]:
    """The vectors that the data's words lead to, and the first `extra_words` others."""
    rows = np.array(Vocabulary(found.words).rows(counts))
    keep = np.zeros(1 + len(found.words), bool)
    keep[rows] = True
    keep = keep[1:]
    keep[np.flatnonzero(~keep)[: settings.extra_words]] = True
    matrix = np.zeros((1 + keep.sum(), found.matrix.shape[1]), np.float32)
    np.compress(keep, found.matrix, axis=0, out=matrix[1:])
    return Vocabulary(w for w, k in zip(found.words, keep) if k), matrix


def _digest(data: Dataset) -> str:
    splits = (data.train, data.dev, data.test)
    described = (
        data.texts,
        [(tree.words, tree.parents) for tree in data.trees],
        [split.ids for split in splits],
        data.score_range,
        data.vocabulary.words,
    )
    digest = hashlib.sha256(json.dumps(described).encode())
    for array in (data.vectors, *(s.pairs for s in splits), *(s.scores for s in splits)):
        digest.update(array.data)
    return digest.hexdigest()
