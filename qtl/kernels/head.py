"""From two root states to their score."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.kernels.activations import sigmoid
from qtl.kernels.jit import Floats, inline
from qtl.kernels.simd import LANES, load, magnitude, repeat, store, total


class Head(NamedTuple):
    """Padded with zeros to whole vectors."""

    product: Floats  # [head hidden, hidden]
    distance: Floats  # [head hidden, hidden]
    bias: Floats  # [head hidden]
    out: Floats  # [classes, head hidden]
    out_bias: Floats  # [classes]
    scores: NDArray[np.float64]  # [classes], on the user's scale


@inline
def relate(head: Head, left: Floats, right: Floats, hidden: Floats) -> float:
    """The expected score. `hidden` is room for the head's units."""
    for unit in range(len(hidden)):
        products = distances = repeat(0.0)
        for j in range(0, len(left), LANES):
            a, b = load(left, j), load(right, j)
            products += a * b * load(head.product, unit, j)
            distances += magnitude(a - b) * load(head.distance, unit, j)
        hidden[unit] = total(products + distances)
    for j in range(0, len(hidden), LANES):
        store(sigmoid(load(hidden, j) + load(head.bias, j)), hidden, j)

    largest, mass, weighted = -math.inf, 0.0, 0.0
    for r in range(len(head.out)):
        sums = repeat(0.0)
        for j in range(0, len(hidden), LANES):
            sums += load(head.out, r, j) * load(hidden, j)
        logit = total(sums) + head.out_bias[r]
        before, largest = largest, max(largest, logit)  # the softmax, in one pass
        shrink, p = math.exp(before - largest), math.exp(logit - largest)
        mass, weighted = mass * shrink + p, weighted * shrink + p * head.scores[r]
    return weighted / mass
