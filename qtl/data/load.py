"""From a source to a data set that is ready to train on."""

import hashlib
import json
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.dataset import NO_LABEL, Dataset, Split
from qtl.data.fingerprint import fingerprint
from qtl.data.pairs import PairsFile
from qtl.data.source import GivenOrBalanced, NodeLabels, Source, WordVectors
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker
from qtl.data.vectors import Vectors, read_vectors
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
    supply = vectors.path or source.own_vectors()
    if supply is None:
        raise QtlError(
            "these pairs need word vectors: add vectors.path=FILE (GloVe, word2vec or fastText)"
        )
    numbers: dict[str, int] = {}
    train, dev, test = (_number(file, numbers, corpus.labels) for file in files)
    texts = tuple(numbers)

    try:
        trees, origin, labelled = _trees(source, maker, texts, shape)
    except TextError as error:
        place = next(filter(None, (file.place(texts[error.index]) for file in files)))
        raise QtlError(f"{place}: {error}") from None

    counts = Counter(chain.from_iterable(tree.words for tree in trees))
    if isinstance(supply, Path):
        supply = read_vectors(supply, {*counts, *map(str.lower, counts)}, vectors.extra_words)
    vocabulary, matrix = _keep_used(supply, counts, vectors.extra_words)
    _check_unknown(vocabulary, counts, vectors.path or f"the vectors of {source.name}")
    dataset = Dataset(
        source.name, texts, tuple(trees), origin, train, dev, test, corpus.score_range,
        vocabulary, matrix, "", corpus.labels, _node_labels(labelled, texts, trees, train),
    )  # fmt: skip
    return replace(dataset, digest=_digest(dataset))


def _number(file: PairsFile, numbers: dict[str, int], labels: tuple[str, ...]) -> Split:
    """The file's examples as numbers of sentences; new sentences are added to `numbers`."""
    texts = chain.from_iterable(file.examples)
    pairs = np.fromiter((numbers.setdefault(text, len(numbers)) for text in texts), np.int32)
    places = {label: float(place) for place, label in enumerate(labels)}
    scores = np.array([places[label] for label in file.labels]) if labels else file.scores
    return Split(file.ids, pairs.reshape(len(file), -1), scores)


def _trees(
    source: Source, maker: TreeMaker, texts: Sequence[str], shape: Shape
) -> tuple[list[Tree], dict[str, str], NodeLabels | None]:
    if isinstance(maker, GivenOrBalanced) and source.has_trees(shape):
        maker = Given()
    if not isinstance(maker, Given):
        return maker.parse(texts, shape), maker.origin(), None
    given = source.given_trees(shape)
    return given.match(texts), maker.origin() | {"source": given.source}, given.node_labels


def _node_labels(
    labelled: NodeLabels | None, texts: Sequence[str], trees: Sequence[Tree], train: Split
) -> tuple[tuple[int, ...], ...] | None:
    if labelled is None:
        return None
    trained_on = set(train.pairs.flatten().tolist())
    return tuple(
        labelled[text] if number in trained_on else (NO_LABEL,) * len(tree.parents)
        for number, (text, tree) in enumerate(zip(texts, trees, strict=True))
    )


def _keep_used(
    supply: WordVectors, words: Iterable[str], extra: int
) -> tuple[Vocabulary, NDArray[np.float32]]:
    """The vectors that these words lead to, and the first `extra` others."""
    keep = np.isin(np.arange(1, 1 + len(supply.words)), Vocabulary(supply.words).rows(words))
    keep[np.flatnonzero(~keep)[:extra]] = True
    matrix = np.zeros((1 + keep.sum(), supply.matrix.shape[1]), np.float32)
    np.compress(keep, supply.matrix, axis=0, out=matrix[1:])
    return Vocabulary(compress(supply.words, keep)), matrix


def _check_unknown(vocabulary: Vocabulary, counts: Counter[str], supplier: Path | str) -> None:
    rows = zip(counts, vocabulary.rows(counts), strict=True)
    unknown = Counter({word: counts[word] for word, row in rows if row == UNKNOWN})
    share = unknown.total() / counts.total()
    report = f"{share:.1%} of the words in the text are unknown to {supplier}"
    if unknown:
        commonest = ", ".join(repr(word[:40]) for word, _ in unknown.most_common(5))
        report += f" ({len(unknown):,} of {len(counts):,} distinct words; most often {commonest})"
    require(
        share <= MAX_UNKNOWN_SHARE,
        f"{report}. Above {MAX_UNKNOWN_SHARE:.0%} the vectors must be the wrong ones: "
        "check vectors.path and its language.",
    )
    log.info("%s.", report)


def _digest(data: Dataset) -> str:
    splits = (data.train, data.dev, data.test)
    described = (
        data.texts,
        [(tree.words, tree.parents) for tree in data.trees],
        [split.ids for split in splits],
        data.score_range,
        data.vocabulary.words,
        *filter(None, [data.labels, data.node_labels]),
    )
    digest = hashlib.sha256(json.dumps(described).encode())
    digest.update(data.vectors.tobytes())
    for split in splits:
        digest.update(split.pairs.tobytes() + split.scores.tobytes())
    return digest.hexdigest()
