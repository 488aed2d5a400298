"""Zeroing, copying and adding up rows that are whole vectors long."""

from typing import Any

from numba.core import cgutils
from numba.np.arrayobj import populate_array

from qtl.kernels.jit import Floats, Ints, inline, kernel
from qtl.kernels.lowering import Call, instruction
from qtl.kernels.simd import LANES, Vector, load, repeat, store


@instruction(lambda z: z.copy(ndim=2))
def flat(call: Call) -> Any:
    """`flat(z)`: a view of [rows, gates, padded hidden], with each row's gates side by side."""
    builder, z = call.builder, call.array(0)
    rows, gates, width = cgutils.unpack_tuple(builder, z.shape)
    row, _, lane = cgutils.unpack_tuple(builder, z.strides)
    view = call.context.make_array(call.returns)(call.context, builder)
    shape = [rows, builder.mul(gates, width)]
    populate_array(view, z.data, shape, [row, lane], z.itemsize, meminfo=None)
    return view._getvalue()


@inline
def add_to(vector: Vector, array: Floats, *at: int) -> None:
    store(load(array, *at) + vector, array, *at)


@inline
def clear(rows: Floats) -> None:
    for n in range(len(rows)):
        for j in range(0, rows.shape[1], LANES):
            store(repeat(0.0), rows, n, j)


@inline
def copy_row(row: Floats, out: Floats) -> None:
    for j in range(0, len(row), LANES):
        store(load(row, j), out, j)


@inline
def add_row(row: Floats, out: Floats) -> None:
    for j in range(0, len(row), LANES):
        add_to(load(row, j), out, j)


@kernel
def add_rows(rows: Floats, places: Ints, out: Floats) -> None:
    """out[places] += rows, where a place may come more than once."""
    for n in range(len(places)):
        add_row(rows[n], out[places[n]])
