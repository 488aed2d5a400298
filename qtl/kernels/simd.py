"""Short vectors as Numba values, so that a kernel reads like its formula and still fills registers.

Instructions are LLVM code, which LLVM maps to the processor at hand. Indices are
never checked, and a vector starts at the element that they name.
"""

import operator
from typing import Any, TypeAlias

from llvmlite import ir
from numba import types

from qtl.engine.machine import I32, I64, LANES, PANEL
from qtl.kernels.jit import Call, VectorType, constant, instruction

Vector: TypeAlias = Any
_FLOATS, _WIDE = VectorType(types.float32, LANES), VectorType(types.float32, PANEL)


def _first_vector(*operands: Any) -> Any:
    return next((kind for kind in operands if isinstance(kind, VectorType)), None)


def _operator(on_integers: str, on_floats: str, *operators: Any) -> None:
    @instruction(_first_vector, *operators)
    def emit(call: Call) -> Any:
        left, right = call.vector(0), call.vector(1)
        if call.returns.dtype == types.float32:
            return getattr(call.builder, on_floats)(left, right, flags=["contract"])
        return getattr(call.builder, on_integers)(left, right)


_operator("add", "fadd", operator.add, operator.iadd)
_operator("sub", "fsub", operator.sub)
_operator("mul", "fmul", operator.mul)
_operator("and_", "", operator.and_)
_operator("or_", "", operator.or_)
_operator("shl", "", operator.lshift)
_operator("lshr", "", operator.rshift)


@instruction(lambda array, *at: array.dtype)
def element(call: Call) -> Any:
    """`element(array, *at)`: one element, without Python's test for negative indices."""
    return call.builder.load(call.address(0, call.result))


@instruction(lambda array, *at: VectorType(array.dtype, LANES))
def load(call: Call) -> Any:
    """`load(array, *at)`: LANES elements."""
    return call.builder.load(call.address(0, call.result), align=1)


@instruction(lambda array, *at: _WIDE)
def load_wide(call: Call) -> Any:
    """`load_wide(array, *at)`: twice LANES floats."""
    return call.builder.load(call.address(0, call.result), align=1)


@instruction(lambda vector, array, *at: types.none)
def store(call: Call) -> None:
    """`store(vector, array, *at)`."""
    call.builder.store(call.values[0], call.address(1, call.values[0].type), align=1)


@instruction(lambda vector, array, *at_and_more: types.none)
def store_or_add(call: Call) -> None:
    """`store_or_add(wide, matrix, row, column, add)`, leaving out the lanes past the row's end."""
    builder, wide = call.builder, call.values[0]
    address, zero, name = call.address(1, wide.type), wide.type(None), f"v{_WIDE.lanes}f32.p0"
    room = builder.sub(builder.extract_value(call.array(1).shape, 1), call.cast(3, types.intp))

    def onto(old: Any) -> Any:
        return builder.fadd(wide, builder.select(call.cast(4, types.boolean), old, zero))

    with builder.if_else(builder.icmp_signed(">=", room, room.type(_WIDE.lanes))) as (all_, some):
        with all_:
            builder.store(onto(builder.load(address, align=4)), address, align=4)
        with some:
            mask = builder.sub(builder.shl(room.type(1), room), room.type(1))
            mask = builder.trunc(mask, ir.IntType(_WIDE.lanes))
            mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), _WIDE.lanes))
            old = call.llvm(f"masked.load.{name}", wide.type, address, I32(4), mask, zero)
            call.llvm(f"masked.store.{name}", ir.VoidType(), onto(old), address, I32(4), mask)


@instruction(lambda *source_and_target: types.none)
def copy_transposed(call: Call) -> None:
    """`copy_transposed(panels, p, row, column, out, p, row, column)`: a square of LANES."""
    builder, kind = call.builder, ir.VectorType(ir.FloatType(), LANES)

    def row(position: int, n: int) -> Any:
        stride = builder.extract_value(call.array(position).strides, 1)
        first = call.address(position, ir.IntType(8))
        return builder.bitcast(builder.gep(first, [builder.mul(stride, I64(n))]), kind.as_pointer())

    rows = [builder.load(row(0, n), align=4) for n in range(LANES)]
    for size in (1 << power for power in range(LANES.bit_length() - 1)):  # swap squares this big
        upper = [LANES + lane - size if lane & size else lane for lane in range(LANES)]
        lower = [LANES + lane if lane & size else lane + size for lane in range(LANES)]
        rows = [
            call.pick(lower if n & size else upper, rows[n & ~size], rows[n | size])
            for n in range(LANES)
        ]
    for n, lanes in enumerate(rows):
        builder.store(lanes, row(4, n), align=4)


@instruction(lambda scalar: _FLOATS)
def repeat(call: Call) -> Any:
    """`repeat(x)`: one float in every lane."""
    return call.vector(0)


@instruction(lambda: _WIDE)
def wide_zero(call: Call) -> Any:
    return call.result(None)


@instruction(_first_vector)
def larger(call: Call) -> Any:
    """`larger(x, bound)` in each lane. A NaN in x stays a NaN."""
    x, bound = call.vector(0), call.vector(1)
    return call.builder.select(call.builder.fcmp_ordered("<", x, bound), bound, x)


@instruction(_first_vector)
def first_lanes(call: Call) -> Any:
    """`first_lanes(vector, count)`, and zeros in the others."""
    places = ir.VectorType(I32, LANES)([*range(LANES)])
    count = call.builder.insert_element(places, call.cast(1, types.int32), I32(0))
    kept = call.builder.icmp_signed("<", places, call.pick([0] * LANES, count))
    return call.builder.select(kept, call.values[0], call.result(None))


@instruction(_first_vector)
def magnitude(call: Call) -> Any:
    """`magnitude(vector)`: the absolute value of each lane."""
    return call.llvm(f"fabs.v{LANES}f32", call.result, call.values[0])


@instruction(lambda vector: types.float32)
def total(call: Call) -> Any:
    """`total(vector)`: the sum of its lanes."""
    name = f"vector.reduce.fadd.v{call.types[0].lanes}f32"
    return call.llvm(name, call.result, call.result(0), call.values[0], fastmath=["reassoc"])


@instruction(lambda vector: types.float32)
def largest(call: Call) -> Any:
    """`largest(vector)`: the largest of its lanes, none of which may be a NaN."""
    name = f"vector.reduce.fmax.v{LANES}f32"
    return call.llvm(name, call.result, call.values[0], fastmath=["nnan"])


@instruction(lambda vector: VectorType(types.int32, LANES))
def nearest(call: Call) -> Any:
    """`nearest(vector)`: floats within ±2 ** 22 as whole numbers."""
    builder, large = call.builder, constant(call.values[0], 3 << 22)  # its last bit is worth 1
    rounded = builder.bitcast(builder.fadd(call.values[0], large), call.result)
    return builder.sub(rounded, builder.bitcast(large, call.result))


@instruction(lambda table, indices: table)
def lookup(call: Call) -> Any:
    """`lookup(table, indices)`: `table[index % LANES]` in every lane."""
    table, indices = call.values
    return call.lookup(table, call.builder.and_(indices, constant(indices, LANES - 1)))
