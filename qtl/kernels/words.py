"""A batch's word vectors, each the sum of some rows of a model file's table."""

from typing import Any

from llvmlite import ir
from numba import types

from qtl.data.vocabulary import UNKNOWN
from qtl.engine.machine import LANES, Bytes, Floats, Ints
from qtl.kernels.jit import Call, VectorType, instruction, kernel
from qtl.kernels.simd import element, load, repeat, store


@instruction(lambda array, *at: VectorType(types.float32, LANES))
def load_bits(call: Call) -> Any:
    """`load_bits(array, *at)`: LANES bits as floats, the lowest first."""
    builder = call.builder
    bits = builder.load(call.address(0, ir.IntType(LANES)), align=1)
    return builder.uitofp(builder.bitcast(bits, ir.VectorType(ir.IntType(1), LANES)), call.result)


@kernel
def read_floats(start: int, stop: int, rows: Ints, starts: Ints, table: Floats, x: Floats) -> None:
    for n in range(start, stop):
        for j in range(0, table.shape[1], LANES):
            sums = repeat(0.0)
            for place in range(starts[n], starts[n + 1]):
                sums += load(table, element(rows, place), j)
            store(sums, x, n, j)


@kernel
def read_codes(
    start: int,
    stop: int,
    rows: Ints,
    starts: Ints,
    planes: Bytes,
    factors: Floats,
    scales: Floats,
    mean: Floats,
    x: Floats,
    known: Floats,
) -> None:
    """A row is mean + scale · (factors[0] + Σ factors[1 + bit] · bit). `known` counts them."""
    for n in range(start, stop):
        first, last = starts[n], starts[n + 1]
        known[n, 0] = 0 if rows[first] == UNKNOWN else last - first
        for j in range(0, len(mean), LANES):
            store(load(mean, j) * element(known, n, 0), x, n, j)
        for place in range(first, last):
            row = element(rows, place)
            for j in range(0, len(mean), LANES):
                level = repeat(element(factors, 0))
                for bit in range(planes.shape[1]):
                    level += load_bits(planes, row, bit, j // 8) * element(factors, 1 + bit)
                store(load(x, n, j) + level * element(scales, row), x, n, j)
