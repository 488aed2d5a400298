"""A file's tensors, rearranged for this processor's vectors."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.kernels.head import Head
from qtl.kernels.jit import Bytes, Floats
from qtl.kernels.nibbles import ROWS
from qtl.kernels.packed import Packed
from qtl.kernels.panels import PANEL
from qtl.kernels.scoring import Matrices, Weights
from qtl.kernels.simd import LANES, padded
from qtl.kernels.words import WordVectors
from qtl.runtime.bits import from_terms, unpack
from qtl.runtime.format import Header, Tensors

_MAX_TERMS = 32  # each is a pass over the bits, and only uneven levels need more than nine


def lay_out(header: Header, tensors: Tensors) -> Weights:
    stacks = tuple(_matrices(header, tensors, name) for name in header.stacks())
    bias = _pad(tensors["bias"], -1)
    return Weights(_word_vectors(header, tensors), stacks, bias, _head(header, tensors))


def _head(header: Header, tensors: Tensors) -> Head:
    return Head(
        product=_pad(tensors["head.product.weight"], 0, 1),
        distance=_pad(tensors["head.distance.weight"], 0, 1),
        bias=_pad(tensors["head.product.bias"], 0),
        out=_pad(tensors["head.out.weight"], 1),
        out_bias=_pad(tensors["head.out.bias"]),
        scores=np.linspace(*header.score_range, header.classes, dtype=np.float64),
    )


def _stays_packed(tensors: Tensors, name: str) -> bool:
    return f"{name}.terms" in tensors and len(tensors[f"{name}.terms"]) <= _MAX_TERMS


def _matrices(header: Header, tensors: Tensors, name: str) -> Matrices:
    affine = _pad(tensors[f"{name}.affine"], -1) if header.norm == "activations" else _absent(3)
    panels = _absent(3) if _stays_packed(tensors, name) else _panels(header, tensors, name)
    return Matrices(packed(header, tensors, name), panels, affine, float(header.eps))


def _panels(header: Header, tensors: Tensors, name: str) -> Floats:
    w = _weights(header, tensors, name)
    if header.norm == "weights":
        gain, shift = tensors[f"{name}.affine"][..., None]
        w = gain * (w - w.mean(1, keepdims=True)) * _column_scales(header, w)[:, None] + shift
    rows = _pad(w, 1).reshape(-1, w.shape[2])
    panels = np.pad(rows, [(0, -len(rows) % PANEL), (0, 0)]).reshape(-1, PANEL, w.shape[2])
    return np.ascontiguousarray(panels.mT)


def packed(header: Header, tensors: Tensors, name: str) -> Packed:
    (gates, columns), hidden = header.stacks()[name], header.hidden
    planes, terms, scales = _absent(4, np.uint8), _absent(1, np.uint8), _absent(3)
    column_scales, affine = _absent(2), _absent(3)
    if _stays_packed(tensors, name):
        planes, terms = _by_block(tensors[f"{name}.codes"]), tensors[f"{name}.terms"]
        scales = _pad(np.broadcast_to(tensors[f"{name}.scales"], (len(terms), gates, hidden)), -1)
        if header.norm == "weights":
            column_scales = _pad(_column_scales(header, _weights(header, tensors, name)), -1)
            affine = _pad(tensors[f"{name}.affine"], -1)
    return Packed(planes, terms, scales, column_scales, affine, hidden, columns)


def _column_scales(header: Header, w: Floats) -> NDArray[np.float64]:
    return np.asarray(1 / np.sqrt(w.var(axis=1, dtype=np.float64) + header.eps))


def _word_vectors(header: Header, tensors: Tensors) -> WordVectors:
    if header.vector_bits == 32:
        values = np.require(tensors["vectors.values"], requirements=["C", "W"])
        return WordVectors(values, _absent(3, np.uint8), *map(_absent, (1, 1, 2)))
    scales, mean = (tensors[f"vectors.{part}"].astype(np.float32) for part in ("scales", "mean"))
    planes, projected_mean = _even(tensors["vectors.codes"]), _absent(2)
    if header.vector_bits <= 2 and _stays_packed(tensors, "W") and header.norm != "weights":
        projected_mean = _pad((_weights(header, tensors, "W") * mean).sum(-1), -1)
    return WordVectors(_absent(2), planes, scales, _pad(mean, 0), projected_mean)


def _pad(array: NDArray[Any], *axes: int) -> Floats:
    """With zeros up to whole vectors along these axes, as float32."""
    widths = [(0, 0)] * array.ndim
    for axis in axes:
        widths[axis] = 0, padded(array.shape[axis]) - array.shape[axis]
    return np.pad(array, widths).astype(np.float32, order="C")


def _absent(axes: int, dtype: type = np.float32) -> NDArray[Any]:
    return np.zeros((0,) * axes, dtype)


def _even(planes: Bytes) -> Bytes:
    """The kernels read two bytes of a row at a time."""
    return np.pad(planes, [(0, 0)] * (planes.ndim - 1) + [(0, planes.shape[-1] % 2)])


def _by_block(planes: Bytes) -> Bytes:
    """[gates, rows, bits, bytes] → `Packed.planes`, with each block's four quarters interleaved."""
    gates, rows, bits, _ = planes.shape
    planes = np.pad(_even(planes), [(0, 0), (0, -rows % ROWS), (0, 0), (0, 0)])
    quarters = planes.reshape(gates, -1, 4, LANES, *planes.shape[2:])
    return np.ascontiguousarray(quarters.transpose(4, 0, 1, 5, 3, 2)).reshape(bits, gates, -1, ROWS)


def _weights(header: Header, tensors: Tensors, name: str) -> Floats:
    if header.bits == 32:
        return tensors[f"{name}.values"]
    codes = unpack(tensors[f"{name}.codes"], header.stacks()[name][1])
    levels = from_terms(tensors[f"{name}.terms"], tensors[f"{name}.scales"], 2**header.bits)
    return np.take_along_axis(levels.astype(np.float32), codes, axis=-1)
