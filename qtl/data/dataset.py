"""A data set, ready to train on."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Tree
from qtl.data.vocabulary import Vocabulary

NO_LABEL = -1  # of a node that takes no loss


@dataclass(frozen=True, eq=False)
class Split:
    """Examples, in the order of their file."""

    ids: tuple[str, ...]
    pairs: NDArray[np.int32]  # [examples, 2 or 1], indices into the data set's sentences
    scores: NDArray[np.float64]  # [examples], on the user's scale, or places in the labels

    def __len__(self) -> int:
        return len(self.ids)


@dataclass(frozen=True, eq=False)
class Dataset:
    """Three splits over one list of distinct sentences, with their trees and word vectors."""

    name: str
    texts: tuple[str, ...]
    trees: tuple[Tree, ...]  # one for each text
    trees_origin: dict[str, str]  # how the trees were made; a model file keeps it
    train: Split
    dev: Split
    test: Split
    score_range: tuple[float, float]
    vocabulary: Vocabulary
    vectors: NDArray[np.float32]  # [1 + entries, width]; row 0, for unknown words, is zero
    digest: str  # of the contents: examples, scores, labels, trees and vectors, and no path
    labels: tuple[str, ...] = ()  # the distinct ones; empty if the examples have scores
    # For each tree, a place in `labels` for each node, or NO_LABEL. Only training trees have any.
    node_labels: tuple[tuple[int, ...], ...] | None = None
