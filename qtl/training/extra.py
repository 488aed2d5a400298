"""Teacher-scored pairs, and the rule that keeps the dev and test splits out of them."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.dataset import Dataset, Split
from qtl.data.fingerprint import fingerprint
from qtl.data.pairs import read_pairs
from qtl.data.trees import sentence_key
from qtl.errors import QtlError, require


def pair_keys(data: Dataset, pairs: NDArray[np.int32]) -> NDArray[np.int64]:
    """Equal for pairs of the same two sentences, whatever their order, case and spacing."""
    keys = np.sort(_sentence_keys(data)[pairs], axis=1)
    return keys[:, 0] * len(data.texts) + keys[:, 1]


def is_in(data: Dataset, pairs: NDArray[np.int32], *splits: Split) -> NDArray[np.bool_]:
    """Which of the pairs repeat a pair of these splits."""
    known = np.concatenate([split.pairs for split in splits])
    return np.isin(pair_keys(data, pairs), pair_keys(data, known))


def has_unseen_sentence(data: Dataset, split: Split) -> NDArray[np.bool_]:
    """Which of the split's pairs have a sentence that is not in the training split."""
    keys = _sentence_keys(data)
    return np.asarray(~np.isin(keys[split.pairs], keys[data.train.pairs]).all(axis=1))


def read_extra(path: Path, data: Dataset) -> Split:
    """The file's pairs. They must be made of training sentences, and be in neither dev nor test."""
    require(not data.labels, f"a teacher gives scores, and {data.name} has labels")
    require(
        path.is_file(),
        f"{path}: no such file of teacher-scored pairs. Write it with `python -m qtl.teach`, "
        "or name another with recipe.extra_pairs.",
    )
    return _read(path, fingerprint(path), data)


@lru_cache(maxsize=4)
def _read(path: Path, _: str, data: Dataset) -> Split:
    file = read_pairs(path)
    number = {data.texts[sentence]: sentence for sentence in np.unique(data.train.pairs).tolist()}
    sides = [[number.get(text, -1) for text in side] for side in (file.left, file.right)]
    pairs = np.array(sides, np.int32).T
    low, high = data.score_range
    faults = {
        f"has a sentence that is not in the training split of {data.name}": (pairs < 0).any(axis=1),
        f"is also a dev or test pair of {data.name}": is_in(data, pairs, data.dev, data.test),
        f"has a score outside {low:g} to {high:g}": (file.scores < low) | (file.scores > high),
    }
    for fault, rows in faults.items():
        if rows.any():
            raise QtlError(f"{path}, line {file.lines[rows.argmax()]}: this extra pair {fault}")
    return Split(file.ids, pairs, file.scores)


@lru_cache(maxsize=4)
def _sentence_keys(data: Dataset) -> NDArray[np.int64]:
    first: dict[str, int] = {}
    plain = map(sentence_key, data.texts)
    return np.array([first.setdefault(text, place) for place, text in enumerate(plain)], np.int64)
