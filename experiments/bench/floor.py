"""The floor: how long an epoch's matrix products alone take at this processor's best rate."""

from collections.abc import Hashable
from functools import cache

import numpy as np
import torch

from experiments.bench.measure import best_of, seconds_of
from experiments.bench.nodes import bottom_up
from experiments.bench.workloads import Workload
from qtl.data.tree import Shape
from qtl.data.vocabulary import Vocabulary


def operations(work: Workload) -> int:
    """Floating-point operations, when a batch computes each distinct word and subtree once.

    A product with W runs forward and for W's gradient; one with U also for the children's.
    The binary cell multiplies a subtree once for each side on which it is a child.
    """
    vocabulary = Vocabulary(work.vectors.words)
    subtrees: dict[Hashable, int] = {}
    x, h = work.vectors.matrix.shape[1], work.hidden
    total = 0
    for batch in work.batches():
        trees = [bottom_up(tree, vocabulary, subtrees) for n in batch for tree in work.pairs[n]]
        words = len({node.word for nodes in trees for node in nodes} - {None})
        if work.shape is Shape.DEPENDENCY:
            children = len({node.subtree for nodes in trees for node in nodes[:-1]})
            total += 2 * words * (4 * h * x) + 3 * children * (4 * h * h)
        else:
            halves = {
                (side, nodes[child].subtree)
                for nodes in trees
                for node in nodes
                for side, child in enumerate(node.children)
            }
            total += 2 * words * (2 * h * x) + 3 * len(halves) * (5 * h * h)
    return 2 * total


@cache
def rate() -> float:
    """Float32 operations a second in a large product, by the faster of torch and NumPy."""
    size = 1024
    array, tensor = np.ones((size, size), np.float32), torch.ones(size, size)
    libraries = {
        "numpy": lambda: seconds_of(lambda: array @ array),
        "torch": lambda: seconds_of(lambda: tensor @ tensor),
    }
    return 2 * size**3 / min(best_of(10, libraries).values())
