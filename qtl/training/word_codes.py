"""Word vectors at a few bits a number."""

from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qtl.errors import require
from qtl.kernels.jit import Floats

_ROUNDS, _ROWS_AT_ONCE = 8, 4096


class WordCodes(NamedTuple):
    """A word's vector is about the mean vector + its scale · (code − the codes' middle)."""

    codes: NDArray[np.uint8]  # [1 + words, width]
    scales: NDArray[np.float16]  # [1 + words]; zero for the unknown word
    mean: NDArray[np.float16]  # [width]
    bits: int

    @classmethod
    def fit(cls, vectors: Floats, bits: int) -> Self:
        """Start from the grid that spans each vector, then refit codes and scale by turns."""
        codes, scales = np.zeros(vectors.shape, np.uint8), np.zeros(len(vectors), np.float32)
        largest = max(vectors.max(), -vectors.min())
        require(largest < 10_000, f"word vectors of size {largest:g} are too large to quantize")
        mean, middle = vectors[1:].mean(axis=0).astype(np.float16), (2**bits - 1) / 2
        for start in range(1, len(vectors), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            x = vectors[rows] - mean
            scale = np.abs(x).max(axis=1) / middle
            for _ in range(_ROUNDS):
                code = np.floor(x / np.maximum(scale, 1e-30)[:, None] + (middle + 0.5))
                code = code.clip(0, 2 * middle)
                scale = np.vecdot(x, code - middle) / np.vecdot(code - middle, code - middle)
            codes[rows], scales[rows] = code, scale
        return cls(codes, scales.astype(np.float16), mean, bits)

    def values(self) -> Floats:
        centred = self.codes - np.float32((2**self.bits - 1) / 2)
        values: Floats = centred * self.scales[:, None]
        values[1:] += self.mean
        return values
