"""From a pretrained table and the training words to the pieces that a model keeps."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from random import Random

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from qtl.data.pieces import ALWAYS_KEPT, WORD_START, Splitter, lower
from qtl.data.source import WordVectors
from qtl.data.typos import SHORTEST, mistyped
from qtl.data.vectors.pretrained import Pretrained
from qtl.data.vectors.spelling import Spelling, can_match, is_wide
from qtl.data.vocabulary import PieceVocabulary

ZIPF_OFFSET = 250  # a token's frequency in general text is taken as 1 / (its id + this)
FOREIGN_WEIGHT = 0.02  # of a token with a character that the training text lacks
MAX_REFITTED = 50_000  # dropped pieces
REFIT_STEPS = 10
TYPO_RATE = 0.03  # of a word's uses
MISTYPED_WORDS, TYPOS_EACH = 8000, 8


def piece_table(pretrained: Pretrained, training_words: Counter[str], size: int) -> WordVectors:
    """At most `size` pieces: the most frequent, by general text and the training words alike."""
    words: Counter[str] = Counter()
    for word, count in training_words.items():
        words[lower(word)] += count
    spelling = Spelling(pretrained.tokenizer)
    ids = spelling.entries()
    vectors = _fallback(pretrained.matrix) | {e: pretrained.matrix[id] for e, id in ids.items()}
    vectors |= _from_training(vectors, words, spelling, pretrained.matrix)
    entries = list(vectors)

    frequency = _in_general(entries, ids, words) + _in_training(entries, words)
    order = np.lexsort((-frequency, ~np.isin(entries, ALWAYS_KEPT)))[: size + MAX_REFITTED]
    entries = [entries[place] for place in order]
    matrix = np.stack([vectors[entry] for entry in entries])
    return WordVectors(entries[:size], _refit(entries, matrix, frequency[order], size))


def _fallback(matrix: NDArray[np.float32]) -> dict[str, NDArray[np.float32]]:
    """Rows for the bytes that a table lacks: random, so that only equal text looks alike."""
    random = np.random.RandomState(0).uniform(-1, 1, (len(ALWAYS_KEPT), matrix.shape[1]))
    random[ALWAYS_KEPT.index(WORD_START)] = 0
    return dict(zip(ALWAYS_KEPT, random.astype(np.float32), strict=True))


def _from_training(
    vectors: dict[str, NDArray[np.float32]],
    words: Counter[str],
    spelling: Spelling,
    matrix: NDArray[np.float32],
) -> dict[str, NDArray[np.float32]]:
    """New entries: the characters that the table lacks, and words as the tokenizer splits them."""
    splitter, rows = Splitter(vectors), list(vectors.values())
    new = {
        char: np.sum([rows[row - 1] for row in splitter.match(char)], axis=0)
        for char in sorted(set("".join(words)) - set(vectors))
        if can_match(char)
    }
    whole = [
        word
        for word in sorted(words)
        if WORD_START + word not in vectors
        and can_match(WORD_START + word)
        and not any(char.isdigit() or is_wide(char) for char in word)  # numbers, whole clauses
    ]
    splits = zip(whole, spelling.ids(whole), strict=True)
    return new | {WORD_START + word: matrix[ids].sum(axis=0) for word, ids in splits if ids}


def _in_general(
    entries: list[str], ids: dict[str, int], words: Counter[str]
) -> NDArray[np.float64]:
    """Each entry's share of general text, by Zipf's law: tokenizers list frequent tokens first."""
    alphabet = {WORD_START, *"".join(words)}
    zipf = np.array([1 / (ZIPF_OFFSET + ids[entry]) if entry in ids else 0 for entry in entries])
    zipf[[not alphabet.issuperset(entry) for entry in entries]] *= FOREIGN_WEIGHT
    return np.asarray(zipf / (zipf.sum() or 1))


def _in_training(entries: list[str], words: Counter[str]) -> NDArray[np.float64]:
    uses = _uses(list(map(PieceVocabulary(entries).split, words)), len(entries))
    counts = uses.T @ np.array(list(words.values()), np.float64)
    return np.asarray(counts / counts.sum())


def _typos(entries: list[str]) -> list[tuple[str, int]]:
    """Some for each of the first entries that are whole words, with that word's place."""
    random, words = Random(0), (entry.removeprefix(WORD_START) for entry in entries)
    whole = [
        (word, place)
        for place, word in enumerate(words)
        if word != entries[place] and word.isalpha() and len(word) >= SHORTEST
    ]
    return [
        (WORD_START + mistyped(word, random), place)
        for word, place in whole[:MISTYPED_WORDS] * TYPOS_EACH
    ]


def _refit(
    entries: list[str], matrix: NDArray[np.float32], frequency: NDArray[np.float64], size: int
) -> NDArray[np.float32]:
    """Move the first `size` rows, so that their sums also stand in for the others and for typos.

    This is least squares, weighted by frequency, and each step is short enough to lower the error.
    """
    kept, typos = entries[:size], _typos(entries[:size])
    meant = np.array([*range(len(entries)), *(place for _, place in typos)])
    weights = frequency[meant] + 1e-6
    weights[len(entries) :] *= TYPO_RATE / TYPOS_EACH
    others = map(Splitter(kept).match, [*entries[size:], *(typo for typo, _ in typos)])
    uses = _uses([*((row,) for row in range(1, len(kept) + 1)), *others], len(kept))
    weighted = uses.T.multiply(weights).tocsr()
    normal = (weighted @ uses).astype(np.float32)
    target = (weighted @ _uses([*zip(meant + 1)], len(entries))).astype(np.float32) @ matrix
    rows, step = matrix[:size].copy(), 1 / normal.sum(axis=1)[:, None]
    for _ in range(REFIT_STEPS):
        rows += step * (target - normal @ rows)
    return rows


def _uses(splits: Sequence[tuple[int, ...]], entries: int) -> csr_array:
    """[splits, entries]: how often each split has each entry."""
    columns = np.fromiter(chain.from_iterable(splits), np.intp) - 1
    rows = np.repeat(np.arange(len(splits)), list(map(len, splits)))
    return csr_array((np.ones(len(rows)), (rows, columns)), (len(splits), entries))
