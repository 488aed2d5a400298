"""Which pairs a teacher scores."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from qtl.data.dataset import Dataset
from qtl.training.extra import is_in, pair_keys

NEAR_SHARE = 0.85
_NEIGHBOURS, _SIMILARITIES_AT_ONCE = 40, 2**24


def candidates(data: Dataset, count: int, seed: int) -> NDArray[np.int32]:
    """Up to `count` distinct pairs of training sentences that are in no split, in either order.

    Most are near each other in their words: two sentences taken at random are nearly always
    unrelated, and teach little.
    """
    random, sentences = np.random.default_rng(seed), np.unique(data.train.pairs)
    anchors = random.permutation(len(sentences))[: 1 + count // 8]
    near = _new(data, sentences[_nearest(data, sentences, anchors)])[: int(NEAR_SHARE * count)]
    return _new(data, np.concatenate([near, random.choice(sentences, (2 * count, 2))]))[:count]


def _new(data: Dataset, pairs: NDArray[np.int32]) -> NDArray[np.int32]:
    """In their order, without repeats, the splits' pairs, and sentences paired with themselves."""
    pairs = pairs[np.sort(np.unique(pair_keys(data, pairs), return_index=True)[1])]
    known = is_in(data, pairs, data.train, data.dev, data.test)
    return np.asarray(pairs[~known & (pairs[:, 0] != pairs[:, 1])])


def _nearest(
    data: Dataset, sentences: NDArray[np.int32], anchors: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Each anchor with its nearest by IDF-weighted word overlap, then with its second, etc."""
    columns: dict[str, int] = {}
    marks = [
        (row, columns.setdefault(word, len(columns)))
        for row, sentence in enumerate(sentences)
        for word in dict.fromkeys(map(str.lower, data.trees[sentence].words))
    ]
    has = csr_array((np.ones(len(marks)), np.transpose(marks)))
    weights = has @ diags_array(np.log(1 + len(sentences) / has.sum(axis=0)))
    unit = diags_array(weights.power(2).sum(axis=1) ** -0.5) @ weights

    most, nearest = min(_NEIGHBOURS, len(sentences)), []
    for part in np.array_split(anchors, 1 + len(anchors) * len(sentences) // _SIMILARITIES_AT_ONCE):
        distance = -(unit[part] @ unit.T).toarray()
        closest = np.argpartition(distance, most - 1, axis=1)[:, :most]
        order = np.take_along_axis(distance, closest, axis=1).argsort(axis=1, kind="stable")
        nearest.append(np.take_along_axis(closest, order, axis=1))
    return np.stack([np.tile(anchors, most), np.concatenate(nearest).T.ravel()], axis=1)
