"""Short vectors as Numba values, so that a kernel reads like its formula and still fills registers.

Instructions are LLVM code, which LLVM maps to the processor at hand. Indices are
never checked, and a vector starts at the element that they name.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any, TypeAlias

from llvmlite import ir
from numba import config, types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

_FEATURES = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
LANES = 16 if "+avx512f" in _FEATURES else 8

# Bits in one lookup. With AVX but not AVX-512, shuffles are quickest within groups of four lanes.
_AVX_ONLY = LANES == 8 and "+avx" in _FEATURES.split(",")
SPAN = 2 if _AVX_ONLY else LANES.bit_length() - 1

Vector: TypeAlias = Any
_I32 = ir.IntType(32)


def padded(size: int) -> int:
    """The size, rounded up to whole vectors."""
    return -(-size // LANES) * LANES


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{lanes}x{dtype}")


@register_model(_Vector)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


_FLOATS, _WIDE = _Vector(types.float32, LANES), _Vector(types.float32, 2 * LANES)


class _Call:
    """One use of an instruction, while its code is emitted."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.returns = signature.args, signature.return_type

    def address(self, position: int, vector: _Vector) -> Any:
        """Where the array at this position, indexed by the arguments after it, has a vector."""
        kind = self.types[position]
        array = self.context.make_array(kind)(self.context, self.builder, self.values[position])
        at = [self.cast(position + 1 + axis, types.intp) for axis in range(kind.ndim)]
        element = cgutils.get_item_pointer(self.context, self.builder, kind, array, at)
        return self.builder.bitcast(element, self.context.get_value_type(vector).as_pointer())

    def cast(self, position: int, to: Any) -> Any:
        return self.context.cast(self.builder, self.values[position], self.types[position], to)

    def vector(self, position: int, like: _Vector) -> Any:
        """The argument at this position, repeated in every lane if it is a scalar."""
        if isinstance(self.types[position], _Vector):
            return self.values[position]
        empty = ir.Constant(self.context.get_value_type(like), None)
        first = self.builder.insert_element(empty, self.cast(position, like.dtype), _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, like.lanes)(None))

    def shuffle(self, table: Any, indices: Any) -> Any:
        builder, found = self.builder, table
        indices = builder.and_(indices, ir.Constant(indices.type, [LANES - 1] * LANES))
        for lane in map(_I32, range(LANES)):
            entry = builder.extract_element(table, builder.extract_element(indices, lane))
            found = builder.insert_element(found, entry, lane)
        return found

    def llvm(self, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments, **options)


def _instruction(returns: Callable[..., Any], *names: Any) -> Callable[..., Callable[..., Any]]:
    """Let kernels call the function below, or these operators. `returns` gives the type."""

    def register(emit: Callable[[_Call], Any]) -> Callable[..., Any]:
        class Typing(AbstractTemplate):  # type: ignore[misc]
            def generic(self, arguments: Any, _: Any) -> Any:
                result = returns(*arguments)
                return None if result is None else result(*map(types.unliteral, arguments))

        def lower(*use: Any) -> Any:
            return emit(_Call(*use))

        operands = [(_Vector, types.Any), (types.Number, _Vector)]
        for name in names or [emit]:
            infer_global(name, types.Function(type("Typing", (Typing,), {"key": name})))
            for pattern in operands if names else [(types.VarArg(types.Any),)]:
                lower_builtin(name, *pattern)(lower)
        return emit

    return register


def _first_vector(*operands: Any) -> Any:
    return next((kind for kind in operands if isinstance(kind, _Vector)), None)


def _operator(name: str, *operators: Any, **options: Any) -> None:
    @_instruction(_first_vector, *operators)
    def emit(call: _Call) -> Any:
        left, right = call.vector(0, call.returns), call.vector(1, call.returns)
        return getattr(call.builder, name)(left, right, **options)


_operator("fadd", operator.add, operator.iadd, flags=["contract"])
_operator("fsub", operator.sub, flags=["contract"])
_operator("fmul", operator.mul, flags=["contract"])
_operator("fdiv", operator.truediv)
_operator("and_", operator.and_, operator.iand)
_operator("xor", operator.xor)


@_instruction(lambda array, *at: array.dtype)
def element(call: _Call) -> Any:
    """`element(array, *at)`: one element, without Python's test for negative indices."""
    return call.builder.load(call.address(0, call.returns))


@_instruction(lambda array, *at: _Vector(array.dtype, LANES))
def load(call: _Call) -> Any:
    """`load(array, *at)`: LANES elements."""
    return call.builder.load(call.address(0, call.returns), align=4)


@_instruction(lambda array, *at: _WIDE)
def load_wide(call: _Call) -> Any:
    """`load_wide(array, *at)`: twice LANES floats."""
    return call.builder.load(call.address(0, _WIDE), align=4)


@_instruction(lambda vector, array, *at: types.none)
def store(call: _Call) -> Any:
    """`store(vector, array, *at)`."""
    call.builder.store(call.values[0], call.address(1, call.types[0]), align=4)
    return call.context.get_dummy_value()


@_instruction(lambda vector, array, *at_and_more: types.none)
def store_or_add(call: _Call) -> Any:
    """`store_or_add(wide, matrix, row, column, add)`, leaving out the lanes past the row's end."""
    builder, wide, address = call.builder, call.values[0], call.address(1, _WIDE)
    zero, name = ir.Constant(wide.type, None), f"v{_WIDE.lanes}f32.p0"
    matrix = call.context.make_array(call.types[1])(call.context, builder, call.values[1])
    room = builder.sub(builder.extract_value(matrix.shape, 1), call.cast(3, types.intp))

    def onto(old: Any) -> Any:
        return builder.fadd(wide, builder.select(call.cast(4, types.boolean), old, zero))

    with builder.if_else(builder.icmp_signed(">=", room, room.type(_WIDE.lanes))) as (all_, some):
        with all_:
            builder.store(onto(builder.load(address, align=4)), address, align=4)
        with some:
            mask = builder.sub(builder.shl(room.type(1), room), room.type(1))
            mask = builder.trunc(mask, ir.IntType(_WIDE.lanes))
            mask = builder.bitcast(mask, ir.VectorType(ir.IntType(1), _WIDE.lanes))
            old = call.llvm(f"masked.load.{name}", wide.type, address, _I32(4), mask, zero)
            call.llvm(f"masked.store.{name}", ir.VoidType(), onto(old), address, _I32(4), mask)
    return call.context.get_dummy_value()


@_instruction(lambda scalar: _FLOATS)
def repeat(call: _Call) -> Any:
    """`repeat(x)`: one float in every lane."""
    return call.vector(0, _FLOATS)


@_instruction(lambda: _WIDE)
def wide_zero(call: _Call) -> Any:
    return ir.Constant(call.context.get_value_type(_WIDE), None)


@_instruction(_first_vector)
def clamp(call: _Call) -> Any:
    """`clamp(vector, low, high)`. A NaN stays a NaN."""
    x, low, high = (call.vector(position, _FLOATS) for position in range(3))
    x = call.builder.select(call.builder.fcmp_ordered("<", x, low), low, x)
    return call.builder.select(call.builder.fcmp_ordered(">", x, high), high, x)


@_instruction(_first_vector)
def magnitude(call: _Call) -> Any:
    """`magnitude(vector)`: the absolute value of each lane."""
    return call.llvm(f"fabs.v{LANES}f32", call.values[0].type, call.values[0])


@_instruction(lambda vector: types.float32)
def total(call: _Call) -> Any:
    """`total(vector)`: the sum of its lanes."""
    zero = ir.FloatType()(0)
    name = f"vector.reduce.fadd.v{LANES}f32"
    return call.llvm(name, zero.type, zero, call.values[0], fastmath=["reassoc"])


@_instruction(lambda vector: _Vector(types.int32, LANES))
def truncate(call: _Call) -> Any:
    """`truncate(vector)`: floats as whole numbers."""
    return call.builder.fptosi(call.values[0], call.context.get_value_type(call.returns))


@_instruction(lambda table, indices: table)
def lookup(call: _Call) -> Any:
    """`lookup(table, indices)`: `table[index % LANES]` in every lane. One shuffle on x86."""
    return call.shuffle(*call.values)


@_instruction(lambda words, tables, *at: _FLOATS)
def sum_of_lookups(call: _Call) -> Any:
    """`sum_of_lookups(words, tables, first, 0)`: each SPAN bits of a word pick from the next table.

    A table's 2 ** SPAN entries repeat to fill its vector.
    """
    builder, words, first = call.builder, call.values[0], call.address(1, _FLOATS)
    found = []
    for place, shift in enumerate(range(0, 32, SPAN)):
        table = builder.load(builder.gep(first, [_I32(place)]), align=4)
        indices = builder.lshr(words, ir.Constant(words.type, [shift] * LANES))
        if _AVX_ONLY:
            found.append(call.llvm("x86.avx.vpermilvar.ps.256", table.type, table, indices))
        else:
            found.append(call.shuffle(table, indices))
    return builder.fadd(reduce(builder.fadd, found[::2]), reduce(builder.fadd, found[1::2]))


@_instruction(lambda counts, words: words)
def tally(call: _Call) -> Any:
    """`tally(counts, words)`: add the set bits of each byte to a byte's count, up to 31 times."""
    builder, as_bytes = call.builder, ir.VectorType(ir.IntType(8), 4 * LANES)
    counts, words = (builder.bitcast(value, as_bytes) for value in call.values)
    counts = builder.add(counts, call.llvm(f"ctpop.v{4 * LANES}i8", as_bytes, words))
    return builder.bitcast(counts, call.values[1].type)


@_instruction(lambda counts: _FLOATS)
def tallied(call: _Call) -> Any:
    """`tallied(counts)`: the sum of each lane's four counts."""
    builder, (counts,) = call.builder, call.values
    for shift, mask in (8, 0x00FF00FF), (16, 0xFFFF):
        by, keep = (ir.Constant(counts.type, [constant] * LANES) for constant in (shift, mask))
        counts = builder.add(
            builder.and_(counts, keep), builder.and_(builder.lshr(counts, by), keep)
        )
    return builder.sitofp(counts, call.context.get_value_type(_FLOATS))


@_instruction(lambda word: word)
def count_bits(call: _Call) -> Any:
    """`count_bits(word)`: how many bits of one integer are set."""
    return call.builder.ctpop(call.values[0])
