"""Narrower vectors that lose little at few bits.

Each function gives a matrix to multiply the table by, so sums stay sums and zero stays zero.
"""

import numpy as np
from numpy.typing import NDArray

FITTED_ROWS = 8192
ITERATIONS = 30


def principal_axes(table: NDArray[np.floating], width: int) -> NDArray[np.float64]:
    """PCA: the directions in which the rows vary most, as columns."""
    rows = _centred_sample(table)
    axes = np.linalg.eigh(rows.T @ rows).eigenvectors[:, ::-1][:, :width]
    largest = axes[np.abs(axes).argmax(axis=0), np.arange(width)]
    return np.asarray(axes * np.sign(largest))  # LAPACK leaves the signs open


def sign_rotation(table: NDArray[np.floating]) -> NDArray[np.float64]:
    """Iterative quantization (Gong and Lazebnik 2011): turn the rows toward their own signs."""
    rows = _centred_sample(table)
    rotation = _nearest_rotation(np.random.RandomState(0).normal(size=(rows.shape[1],) * 2))
    for _ in range(ITERATIONS):
        rotation = _nearest_rotation(rows.T @ np.sign(rows @ rotation))
    return rotation


def _nearest_rotation(matrix: NDArray[np.float64]) -> NDArray[np.float64]:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ right)


def _centred_sample(table: NDArray[np.floating]) -> NDArray[np.float64]:
    rows = table[:: -(-len(table) // FITTED_ROWS)].astype(np.float64)
    return np.asarray(rows - rows.mean(axis=0))
