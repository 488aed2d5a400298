"""What a peer implements, and the clock around it. This runs in the peer's own process."""

import time
from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from experiments.bench.measure import Epoch, seconds_of
from experiments.bench.nodes import Node, bottom_up
from experiments.bench.workloads import Workload
from qtl.data.vocabulary import Vocabulary

Floats = NDArray[np.float32]
LR, WEIGHT_DECAY, HEAD_HIDDEN, CLASSES = 0.025, 1e-4, 50, 5  # as in recipe=standard
RANKS = np.arange(1, CLASSES + 1, dtype=np.float32)


def start_weights(work: Workload) -> dict[str, Floats]:
    """The same for every peer.

    Child-sum stacks i, o, u, f; binary c, o and i, o, u, fL, fR; the GRU z, r, u.
    """
    x, h = work.vectors.matrix.shape[1], work.hidden
    sizes = {
        "childsum": {"W": (4 * h, x), "U": (4 * h, h)},
        "binary": {"W": (2 * h, x), "U": (5 * h, 2 * h)},
        "gru": {"W": (3 * h, x), "U": (3 * h, h)},
    }[work.cell]
    of_pairs = {"hidden": (HEAD_HIDDEN, 2 * h), "output": (CLASSES, HEAD_HIDDEN)}
    sizes |= {"output": (CLASSES, h)} if work.node_labels else of_pairs
    random = np.random.default_rng(0)
    return {
        name: (random.uniform(-1, 1, size) / size[1] ** 0.5).astype(np.float32)
        for name, size in sizes.items()
    }


class Peer(ABC):
    """A Tree-LSTM with qtl's head, loss and optimizer. Biases start at zero."""

    def __init__(self, work: Workload) -> None:
        self.work, self.divisor = work, 1 if work.node_labels else CLASSES  # of the loss
        self.vectors = np.pad(work.vectors.matrix, ((1, 0), (0, 0)))  # row 0: unknown words

    @abstractmethod
    def prepare(self, nodes: list[Node]) -> Any:
        """A tree in the form that suits the library best."""

    @abstractmethod
    def step(self, trees: Sequence[Any], targets: Floats) -> float:
        """Train, and return −Σ target · log p̂. Pairs are the trees 0 and 1, 2 and 3, and so on."""

    @abstractmethod
    def score(self, trees: Sequence[Any]) -> Floats: ...

    def prepared(self) -> list[list[Any]]:
        vocabulary = Vocabulary(self.work.vectors.words)
        subtrees: dict[Hashable, int] = {}
        trees = {tree for pair in self.work.pairs for tree in pair}
        ready = {tree: self.prepare(bottom_up(tree, vocabulary, subtrees)) for tree in trees}
        return [[ready[tree] for tree in pair] for pair in self.work.pairs]

    def targets(self) -> list[Floats]:
        """For each example [1, classes], or [nodes, classes] in the order of `Tree.parents`."""
        if labels := self.work.node_labels:
            one_hot = np.eye(CLASSES, dtype=np.float32)
            return [one_hot[[*labels[tree]]] for (tree,) in self.work.pairs]
        return [*np.maximum(0, 1 - abs(self.work.scores[:, None, None] - RANKS)).astype(np.float32)]

    def time_epoch(self) -> Epoch:
        pairs, targets = self.prepared(), self.targets()
        batches = [
            (
                [tree for n in batch for tree in pairs[n]],
                np.concatenate([targets[n] for n in batch]),
            )
            for batch in self.work.batches()
        ]
        start = time.perf_counter()
        cross_entropy = sum(self.step(*batch) for batch in batches)
        seconds = time.perf_counter() - start
        rows = np.concatenate(targets)
        entropy = -float(np.sum(rows * np.log(rows.clip(1e-30))))
        return Epoch(seconds, (cross_entropy - entropy) / self.divisor / len(rows))

    def time_scoring(self) -> float:
        """Seconds a pair, in calls of `batch_size` pairs."""
        pairs = self.prepared()
        calls = [[tree for n in batch for tree in pairs[n]] for batch in self.work.batches()]
        return seconds_of(lambda: [*map(self.score, calls)]) / len(pairs)
