"""Instructions that look up four bits of many rows at once, in tables of sixteen bytes.

An entry of a table is a digit below BASE, so four of them add up within a byte.
"""

from functools import reduce
from typing import Any

from llvmlite import ir
from numba import types

from qtl.engine.machine import BLOCK, FEATURES, I32, LANES
from qtl.kernels.jit import Call, VectorType, constant, instruction

BASE = 64

_BYTES, _TABLE = (ir.VectorType(ir.IntType(8), lanes) for lanes in (BLOCK, 16))
_COUNTS = VectorType(types.uint16, BLOCK)
_NEEDS, _SHUFFLE = {8: ("+avx2", "avx2.pshuf.b"), 16: ("+avx512bw", "avx512.pshuf.b.512")}[LANES]


@instruction(lambda vector: types.UniTuple(vector, 4))
def by_fours(call: Call) -> Any:
    """`by_fours(vector)`: four vectors. In the nth, each four lanes all have their nth's value."""
    picks = [[lane // 4 * 4 + n for lane in range(LANES)] for n in range(4)]
    parts = [call.pick(lanes, *call.values) for lanes in picks]
    return call.tuple_of(parts)


@instruction(lambda array, *at: VectorType(types.float32, BLOCK))
def load_block(call: Call) -> Any:
    """`load_block(array, *at)`: a float for each row of a block."""
    return call.builder.load(call.address(0, call.result), align=4)


@instruction(lambda: _COUNTS)
def no_counts(call: Call) -> Any:
    return call.result(None)


@instruction(lambda bits, plane, byte, zero, tables, *at: _COUNTS)
def look_up(call: Call) -> Any:
    """`look_up(bits, plane, byte, 0, tables, *at)`: for each row, the sum of four lookups.

    The nibbles of that byte and the next each index the next table, the low one first.
    The counts are for adding up and for `as_floats`: first pairs of rows, then their odd rows.
    """
    builder, bits, tables = call.builder, call.address(0, _BYTES), call.address(4, _TABLE)
    found = []
    for nibble in range(4):
        indices = builder.load(builder.gep(bits, [I32(nibble // 2)]), align=1)
        indices = builder.lshr(indices, constant(indices, 4 * (nibble % 2)))
        indices = builder.and_(indices, constant(indices, 15))
        table = builder.load(builder.gep(tables, [I32(nibble)]), align=1)
        found.append(_shuffle(call, table, indices))
    pairs = builder.bitcast(reduce(builder.add, found), ir.VectorType(ir.IntType(16), BLOCK // 2))
    return call.pick(range(BLOCK), pairs, builder.lshr(pairs, constant(pairs, 8)))


@instruction(lambda counts: VectorType(types.float32, BLOCK))
def as_floats(call: Call) -> Any:
    """`as_floats(counts)`. Lane LANES · q + r has the row that was byte 4 · r + q of the bits."""
    builder, half = call.builder, BLOCK // 2
    pairs, odd = (call.pick(range(n, n + half), *call.values) for n in (0, half))
    even = builder.sub(pairs, builder.shl(odd, constant(odd, 8)))
    pairs = builder.bitcast(call.pick(range(BLOCK), even, odd), ir.VectorType(I32, half))
    low = builder.and_(pairs, constant(pairs, 0xFFFF))
    high = builder.lshr(pairs, constant(pairs, 16))
    return builder.sitofp(call.pick(range(BLOCK), low, high), call.result)


def _shuffle(call: Call, table: Any, indices: Any) -> Any:
    if _NEEDS in FEATURES.split(","):
        tables = call.pick([*range(16)] * (BLOCK // 16), table)
        return call.llvm(f"x86.{_SHUFFLE}", _BYTES, tables, indices)
    parts = [call.lookup(table, call.pick(range(n, n + 16), indices)) for n in range(0, BLOCK, 16)]
    while len(parts) > 1:
        halves = zip(parts[::2], parts[1::2], strict=True)
        parts = [call.pick(range(2 * low.type.count), low, high) for low, high in halves]
    return parts[0]
