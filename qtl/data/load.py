"""From a source to a data set that is ready to train on."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain

import numpy as np

from qtl.data.dataset import NO_LABEL, Dataset, Split
from qtl.data.fingerprint import fingerprint
from qtl.data.pairs import PairsFile
from qtl.data.source import GivenOrBalanced, NodeLabels, Source
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Given, TextError, TreeMaker
from qtl.data.vectors import VectorSettings
from qtl.errors import QtlError


def load_dataset(
    source: Source, trees: TreeMaker, vectors: VectorSettings, shape: Shape, device: str = "cpu"
) -> Dataset:
    """Read, parse and check a data set, once a process unless one of its files is edited.

    The vectors are floats: training applies `vectors.bits` and `.lr`. Callers share the result.
    The device is the parser's.
    """
    fingerprints = tuple(map(fingerprint, (*source.editable_files, *vectors.editable_files)))
    return _load(source, trees.on(device), replace(vectors, bits=32, lr=0.0), shape, fingerprints)


@lru_cache(maxsize=8)
def _load(
    source: Source, maker: TreeMaker, vectors: VectorSettings, shape: Shape, _: tuple[str, ...]
) -> Dataset:
    corpus = source.corpus()
    files = (corpus.train, corpus.dev, corpus.test)
    vectors = vectors.for_source(source)
    numbers: dict[str, int] = {}
    train, dev, test = (_number(file, numbers, corpus.labels) for file in files)
    texts = tuple(numbers)

    try:
        trees, origin, labelled = _trees(source, maker, texts, shape)
    except TextError as error:
        place = next(filter(None, (file.place(texts[error.index]) for file in files)))
        raise QtlError(f"{place}: {error}") from None

    trained_on = range(train.pairs.max() + 1)  # the training sentences were numbered first
    training_words = _count_words(trees[number] for number in trained_on)
    vocabulary, table = vectors.table(source, _count_words(trees), training_words)
    node_labels = labelled and tuple(
        labelled[text] if number in trained_on else (NO_LABEL,) * len(trees[number].parents)
        for number, text in enumerate(texts)
    )
    data = Dataset(
        source.name, texts, tuple(trees), origin, train, dev, test, corpus.score_range,
        vocabulary, np.pad(table, ((1, 0), (0, 0))), "", corpus.labels, node_labels or None,
    )  # fmt: skip
    # The reduction's last digits depend on the processor, so the digest is of what goes into it.
    digest = _digest(data, vectors.width)
    return replace(data, vectors=vectors.reduced(data.vectors), digest=digest)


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


def _count_words(trees: Iterable[Tree]) -> Counter[str]:
    return Counter(chain.from_iterable(tree.words for tree in trees))


def _digest(data: Dataset, width: int | None) -> str:
    splits = (data.train, data.dev, data.test)
    described = (
        data.texts,
        [(tree.words, tree.parents) for tree in data.trees],
        [split.ids for split in splits],
        data.score_range,
        data.vocabulary.words,
        *filter(None, [data.labels, data.node_labels, width]),
    )
    digest = hashlib.sha256(json.dumps(described).encode())
    digest.update(data.vectors.tobytes())
    for split in splits:
        digest.update(split.pairs.tobytes() + split.scores.tobytes())
    return digest.hexdigest()
