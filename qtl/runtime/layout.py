"""A file's tensors, rearranged for this processor's vectors. Packed weights stay packed."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.kernels.jit import Floats
from qtl.kernels.packed import Matrices, WordVectors
from qtl.kernels.scoring import Head
from qtl.kernels.simd import LANES, padded
from qtl.runtime.bits import as_words, from_terms, unpack
from qtl.runtime.format import Header, Tensors


def pad(array: NDArray[Any], *axes: int) -> NDArray[Any]:
    """With zeros up to whole vectors along these axes, and any floats as float32."""
    widths = [(0, 0)] * array.ndim
    for axis in axes:
        widths[axis] = 0, padded(array.shape[axis]) - array.shape[axis]
    return np.pad(array, widths).astype(np.float32 if array.dtype.kind == "f" else array.dtype)


def matrices(header: Header, tensors: Tensors, name: str) -> Matrices:
    (gates, columns), hidden = header.stacks()[name], header.hidden
    if header.bits == 32:
        values = _by_lane(pad(tensors[f"{name}.values"], -1))
        planes, terms, scales = _absent(5, np.uint32), _absent(1, np.uint8), _absent(3)
    else:
        values, planes = _absent(4), _by_lane(as_words(tensors[f"{name}.codes"]))
        terms, scales = tensors[f"{name}.terms"], tensors[f"{name}.scales"]
        scales = pad(np.broadcast_to(scales, (len(terms), gates, hidden)), -1)
    affine = _absent(3) if header.norm == "off" else pad(tensors[f"{name}.affine"], -1)
    column_scales = _absent(2)
    if header.norm == "weights":
        variance = _weights(header, tensors, name).var(axis=1, dtype=np.float64)
        column_scales = (1 / np.sqrt(variance + header.eps)).astype(np.float32)
    sizes = gates, hidden, columns, float(header.eps) if affine.size else 0.0
    return Matrices(planes, terms, scales, values, column_scales, affine, *sizes)


def word_vectors(header: Header, tensors: Tensors) -> WordVectors:
    if header.vector_bits == 32:
        return WordVectors(
            tensors["vectors.values"], _absent(3, np.uint32), *map(_absent, (1, 1, 2))
        )
    scales, mean = (tensors[f"vectors.{part}"].astype(np.float32) for part in ("scales", "mean"))
    projected_mean = _absent(2)
    a_term_per_plane = [*tensors.get("W.terms", ())] == [0, *(1 << b for b in range(header.bits))]
    if header.vector_bits == 1 and a_term_per_plane and header.norm != "weights":
        projected_mean = pad((_weights(header, tensors, "W") * mean).sum(-1), -1)
    return WordVectors(_absent(2), as_words(tensors["vectors.codes"]), scales, mean, projected_mean)


def head(header: Header, tensors: Tensors) -> Head:
    return Head(
        product=pad(tensors["head.product.weight"], 0, 1),
        distance=pad(tensors["head.distance.weight"], 0, 1),
        bias=pad(tensors["head.product.bias"], 0),
        out=pad(tensors["head.out.weight"], 1),
        out_bias=pad(tensors["head.out.bias"]),
        scores=np.linspace(*header.score_range, header.classes, dtype=np.float64),
    )


def _absent(axes: int, dtype: type = np.float32) -> NDArray[Any]:
    return np.zeros((0,) * axes, dtype)


def _by_lane(stack: NDArray[Any]) -> NDArray[Any]:
    """[gates, rows, ...] → [gates, rows / LANES, ..., LANES]"""
    blocks = pad(stack, 1).reshape(len(stack), -1, LANES, *stack.shape[2:])
    return np.ascontiguousarray(np.moveaxis(blocks, 2, -1))


def _weights(header: Header, tensors: Tensors, name: str) -> Floats:
    if header.bits == 32:
        return tensors[f"{name}.values"]
    codes = unpack(tensors[f"{name}.codes"], header.stacks()[name][1])
    levels = from_terms(tensors[f"{name}.terms"], tensors[f"{name}.scales"], 2**header.bits)
    return np.take_along_axis(levels.astype(np.float32), codes, axis=-1)
