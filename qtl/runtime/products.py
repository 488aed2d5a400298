"""A file's matrices, rearranged for this processor's products."""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.engine.machine import BLOCK, LANES, PANEL, Bytes, Floats, Ints, empty, padded, zeros
from qtl.engine.steps import Step
from qtl.graph.ops import Op, span
from qtl.runtime.contents import Contents

_SEGMENT = 2048  # columns whose digits add up within 16 bits
_DIGITS = {digits: 64**digits // 8 - 1 - digits // 4 for digits in (1, 2, 3, 4)}  # and their steps
_TAME = 8  # rows up to this length do not magnify the rounding of x to three digits


class Dense(NamedTuple):
    """For `matmul`."""

    panels: Floats

    @staticmethod
    def of(weights: Floats) -> "Dense":
        tall = _tall(weights, PANEL)
        return Dense(_aligned(tall.reshape(-1, PANEL, tall.shape[1]).mT))

    def step(self, x: Floats, out: Floats, steps: int = 0, add: bool = False) -> Step:
        return Step("matmul:matmul", x, self.panels, out, int(add))


class Packed(NamedTuple):
    """For `multiply`."""

    planes: Bytes
    scales: Floats
    factors: Floats
    segments: Ints
    steps: int  # to which x is rounded, from zero to its largest unit

    @staticmethod
    def of(
        codes: Bytes, terms: Bytes, factors: Floats, scales: Floats, first: int, group: int
    ) -> "Packed":
        """The columns of `codes` start at `first` among those that `scales` is for."""
        last = first + codes.shape[-1]
        cuts = {*range(padded(first, group), last, group), *range(first, last, _SEGMENT), last}
        starts, stops = np.array([*pairwise(sorted(cuts))]).T - first
        ends = np.cumsum(-(-(stops - starts) // 16) * 2)
        segments = np.stack([starts, stops - starts, [0, *ends[:-1]], ends], 1).astype(np.int32)

        tall = _tall(codes, BLOCK)
        spread = np.zeros((len(tall), 8 * ends[-1]), np.uint8)
        for start, size, byte, _ in segments:
            spread[:, 8 * byte :][:, :size] = tall[:, start:][:, :size]
        masks = terms[1:, None, None, None]
        has = spread & masks == masks
        if len(scales) == 1 and terms.tolist() == [0, 1, 2] and _are_even_thirds(codes, factors):
            has, factors = np.array([[spread > 0, spread > 1]]), factors[:2]
        bits = np.packbits(has, axis=-1, bitorder="little")
        # A block's four quarters are interleaved, as `as_floats` takes them apart.
        quarters = bits.reshape(*bits.shape[:2], len(tall) // BLOCK, 4, LANES, ends[-1])
        planes = quarters.transpose(2, 0, 1, 5, 4, 3)
        planes = planes.reshape(*planes.shape[:4], BLOCK)
        by_segment = _tall(np.moveaxis(scales[..., (starts + first) // group], 0, -1), BLOCK)
        by_block = np.moveaxis(by_segment.reshape(-1, BLOCK, *by_segment.shape[1:]), 1, -1)
        size = np.abs(factors * scales.T).mean((0, 1, 2)).max()  # of the largest term
        steps = _DIGITS[3 if size * codes.shape[-1] ** 0.5 <= _TAME else 4]
        return Packed(_aligned(planes), _aligned(by_block), factors, segments, steps)

    def step(self, x: Floats, out: Floats, steps: int = 0) -> Step:
        """Where x is known to be in so many `steps`, fewer digits do."""
        steps = min(steps or self.steps, self.steps)
        digits, size = min(n for n, most in _DIGITS.items() if steps <= most), self.planes.shape[3]
        tables = zeros(4, 2 * size, 16, dtype=np.uint8)
        scratch = zeros(8 * size + PANEL), zeros(len(self.segments)), tables
        return Step("packed:multiply", *self[:-1], steps, digits, x, *scratch, out)


def laid_out(contents: Contents, product: Op) -> Dense | Packed:
    name, (gates, _, columns) = product.arguments[0], span(product)
    if not contents.is_packed(name):
        return Dense.of(contents.matrices(name)[span(product)])
    codes, (terms, factors, scales) = contents.codes(name)[span(product)], contents.terms(name)
    return Packed.of(codes, terms, factors, scales[:, gates], columns.start, contents.group(name))


def _are_even_thirds(codes: Bytes, factors: Floats) -> bool:
    """Three even levels are two equal steps, whose planes are counted together."""
    return bool(codes.max() <= 2 and factors[2] == 2 * factors[1])


def _tall(stack: NDArray[Any], multiple: int) -> NDArray[Any]:
    """The gates below each other, each padded to whole vectors, and all to a multiple of rows."""
    (gates, rows), rest = stack.shape[:2], stack.shape[2:]
    tall = np.zeros((padded(gates * padded(rows), multiple), *rest), stack.dtype)
    tall[: gates * padded(rows)].reshape(gates, padded(rows), *rest)[:, :rows] = stack
    return tall


def _aligned(array: NDArray[Any]) -> NDArray[Any]:
    copy = empty(*array.shape, dtype=array.dtype.type)
    copy[:] = array
    return copy
