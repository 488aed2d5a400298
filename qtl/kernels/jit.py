"""All that touches Numba's internals: a type for vectors, new instructions, and object code."""

from collections.abc import Callable
from itertools import count
from pkgutil import resolve_name
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import lower_builtin, models, register_model

from qtl.engine.machine import I32, I64, STEP, assemble

Function = TypeVar("Function", bound=Callable[..., Any])


def _jit(function: Function, forceinline: bool) -> Function:
    """It counts no references, so it can neither make nor return arrays. Nor may it raise."""
    dispatcher = numba.njit(
        function,
        error_model="numpy",
        forceinline=forceinline,  # always named, or Numba takes it from whoever calls first
        no_cfunc_wrapper=True,
        no_cpython_wrapper=True,
        _nrt=False,
    )
    # Numba would compile another copy for each constant and each width of integer that it is given.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(_general, given)], named)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """A function of `start`, `stop`, and then whole numbers and arrays."""
    return _jit(function, forceinline=False)


def inline(function: Function) -> Function:
    """Compiled into the kernels that call it."""
    return _jit(function, forceinline=True)


def _general(kind: Any) -> Any:
    return types.int64 if isinstance(kind, types.Integer) else types.unliteral(kind)


def _type_of(argument: Any) -> Any:
    """Floats may be any view. Other arrays are contiguous."""
    if isinstance(argument, np.ndarray):
        layout = "A" if argument.dtype == np.float32 else "C"
        return types.Array(numba.from_dtype(argument.dtype), argument.ndim, layout)
    return types.int64


def object_code(name: str, arguments: tuple[Any, ...]) -> bytes:
    """The kernel for such arguments, behind a function `step` that loads them from a table."""
    dispatcher = resolve_name(f"qtl.kernels.{name}")
    signature = tuple(map(_type_of, (0, 0, *arguments)))
    dispatcher.compile(signature)
    compiled = dispatcher.overloads[signature]
    convention, description = compiled.target_context.call_conv, compiled.fndesc

    module, places = ir.Module(), count()
    kind = convention.get_function_type(description.restype, description.argtypes)
    step = ir.Function(module, STEP, "step")
    function = ir.Function(module, kind, description.mangled_name)
    builder, (start, stop, table) = ir.IRBuilder(step.append_basic_block()), step.args
    unused = [builder.bitcast(builder.alloca(I64), each) for each in kind.args[:2]]  # result, error
    fields = [
        builder.bitcast(builder.gep(table, [I64(next(places))]), each.as_pointer())
        for each in kind.args[4:]
    ]
    builder.call(function, [*unused, start, stop, *map(builder.load, fields)])
    builder.ret_void()

    whole = binding.parse_assembly(dispatcher.inspect_llvm(signature))
    whole.link_in(binding.parse_assembly(str(module)))
    return assemble(whole)


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"{lanes}x{dtype}")


@register_model(VectorType)
class _Model(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: VectorType) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


class Call:
    """One use of an instruction, while its code is emitted."""

    def __init__(self, context: Any, builder: Any, signature: Any, values: Any) -> None:
        self.context, self.builder, self.values = context, builder, values
        self.types, self.returns = signature.args, signature.return_type
        self.result = context.get_value_type(self.returns)
        # Loops over vectors are short. Unrolled, they take longer both to compile and to run.
        builder.function.attributes.add("optsize")

    def array(self, position: int) -> Any:
        make = self.context.make_array(self.types[position])
        return make(self.context, self.builder, self.values[position])

    def address(self, position: int, of: Any) -> Any:
        """A pointer to an LLVM type, into the array here as the arguments after it index it."""
        kind, array = self.types[position], self.array(position)
        at = [self.cast(position + 1 + axis, types.intp) for axis in range(kind.ndim)]
        element = cgutils.get_item_pointer(self.context, self.builder, kind, array, at)
        return self.builder.bitcast(element, of.as_pointer())

    def cast(self, position: int, to: Any) -> Any:
        return self.context.cast(self.builder, self.values[position], self.types[position], to)

    def vector(self, position: int) -> Any:
        """The argument here, repeated in every lane of the result if it is a scalar."""
        if isinstance(self.types[position], VectorType):
            return self.values[position]
        scalar = self.cast(position, self.returns.dtype)
        first = self.builder.insert_element(self.result(None), scalar, I32(0))
        return self.pick([0] * self.returns.lanes, first)

    def tuple_of(self, values: list[Any]) -> Any:
        return self.context.make_tuple(self.builder, self.returns, values)

    def pick(self, lanes: Any, *vectors: Any) -> Any:
        """These lanes of one vector, or of two laid end to end."""
        mask = ir.VectorType(I32, len(lanes))(list(lanes))
        return self.builder.shuffle_vector(vectors[0], vectors[-1], mask)

    def lookup(self, table: Any, indices: Any) -> Any:
        """table[indices] in each lane, in the form that LLVM turns into one shuffle."""
        builder, found = self.builder, table
        for lane in map(I32, range(table.type.count)):
            entry = builder.extract_element(table, builder.extract_element(indices, lane))
            found = builder.insert_element(found, entry, lane)
        return found

    def llvm(self, name: str, returns: Any, *arguments: Any, **options: Any) -> Any:
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}", (), kind)
        return self.builder.call(function, arguments, **options)


def constant(like: Any, value: int) -> Any:
    """One number in every lane."""
    return like.type([value] * like.type.count)


def instruction(returns: Callable[..., Any], *operators: Any) -> Callable[..., Callable[..., Any]]:
    """Let kernels call the function below, or these operators. `returns` gives the type."""

    def register(emit: Callable[[Call], Any]) -> Callable[..., Any]:
        class Typing(AbstractTemplate):  # type: ignore[misc]
            def generic(self, arguments: Any, _: Any) -> Any:
                result = returns(*arguments)
                return None if result is None else result(*map(types.unliteral, arguments))

        def lower(*use: Any) -> Any:
            call = Call(*use)
            return emit(call) or call.context.get_dummy_value()

        operands = [(VectorType, types.Any), (types.Number, VectorType)]
        for name in operators or [emit]:
            infer_global(name, types.Function(type("Typing", (Typing,), {"key": name})))
            for pattern in operands if operators else [(types.VarArg(types.Any),)]:
                lower_builtin(name, *pattern)(lower)
        return emit

    return register
