"""Codes as planes of bits, and their levels as sums over those bits."""

import numpy as np
from numpy.typing import NDArray

from qtl.engine.machine import Bytes, Floats


def pack(codes: Bytes, bits: int) -> Bytes:
    """[..., columns] → [..., bits, ⌈columns / 8⌉], the first column in the lowest bit."""
    planes = [np.packbits(codes >> bit & 1, axis=-1, bitorder="little") for bit in range(bits)]
    return np.stack(planes, axis=-2)


def unpack(planes: Bytes, columns: int) -> Bytes:
    bits = np.unpackbits(planes, axis=-1, count=columns, bitorder="little")
    places = np.arange(bits.shape[-2], dtype=np.uint8)[:, None]
    return np.asarray(np.bitwise_or.reduce(bits << places, -2))


def to_terms(levels: Floats) -> tuple[Bytes, Floats]:
    """Rewrite levels [..., codes] as level[c] = Σ scales[t], over the terms with c & t == t.

    This is the Möbius transform, exact for any levels. Evenly spaced ones, and any two or three,
    need only term 0 and a term for each bit; the rest are zero but for rounding, and are dropped.
    """
    scales = np.moveaxis(levels, -1, 0).astype(np.float64)
    codes = np.arange(len(scales))
    rounding = np.abs(scales).max(0) * np.finfo(np.float32).eps
    for bit in 1 << np.arange(8):
        with_bit = codes[codes & bit != 0]
        scales[with_bit] -= scales[with_bit ^ bit]

    def needs_only(terms: Bytes) -> bool:
        rebuilt = from_terms(terms, scales[terms], len(codes))
        return bool((np.abs(rebuilt - levels).max(-1) <= 16 * rounding).all())

    terms = codes[np.bitwise_count(codes) <= 1].astype(np.uint8)
    if not needs_only(terms):
        terms = codes.astype(np.uint8)
    return terms, scales[terms].astype(np.float32)


def from_terms(terms: Bytes, scales: NDArray[np.floating], count: int) -> NDArray[np.float64]:
    """The first `count` levels that these terms stand for, [..., count]."""
    applies = np.arange(count) & terms[:, None] == terms[:, None]
    return np.tensordot(scales.astype(np.float64), applies, axes=(0, 0))


def even_levels(factors: Floats) -> Floats:
    """The level of each code, from term 0 and a term for each bit."""
    terms = np.array([0, *1 << np.arange(len(factors) - 1)], np.uint8)
    return from_terms(terms, factors, 2 * int(terms[-1])).astype(np.float32)


def shared_pattern(levels: Floats) -> tuple[Floats, Floats] | None:
    """Levels [..., n] as scales [...] times one pattern [n], if they are such."""
    flat = levels.reshape(-1, levels.shape[-1]).astype(np.float64)
    largest = flat[np.abs(flat).max(1).argmax()]
    pattern = largest / (np.abs(largest).max() or 1)
    scales = levels @ pattern / (pattern @ pattern or 1)
    error = np.abs(scales[..., None] * pattern - levels).max(-1)
    fits = (error <= 4 * np.finfo(np.float32).eps * np.abs(levels).max(-1)).all()
    return (scales.astype(np.float32), pattern.astype(np.float32)) if fits else None
