"""This processor: the length of its vectors, and LLVM's code for it."""

import math
import os
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]

binding.initialize_native_target()
binding.initialize_native_asmprinter()

CPU = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
_USUAL = "" if CPU == "generic" else binding.get_host_cpu_features().flatten()
FEATURES = os.environ.get("NUMBA_CPU_FEATURES", _USUAL)

LANES = 16 if "+avx512f" in FEATURES.split(",") else 8  # floats in a vector
PANEL = 2 * LANES  # columns of a matrix that a product takes at once
BLOCK = 4 * LANES  # rows that a packed product takes at once, a byte for each

I32, I64 = ir.IntType(32), ir.IntType(64)
STEP = ir.FunctionType(ir.VoidType(), [I64, I64, I64.as_pointer()])  # start, stop, arguments


def padded(size: int, multiple: int = LANES) -> int:
    return -(-size // multiple) * multiple


def empty(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    """An array that starts on a cache line. A vector may be read past its end."""
    memory = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + 128, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % 64)


def zeros(*shape: int, dtype: type = np.float32) -> NDArray[Any]:
    array = empty(*shape, dtype=dtype)
    array.fill(0)
    return array


def target() -> Any:
    triple = binding.Target.from_triple(binding.get_process_triple())
    return triple.create_target_machine(CPU, FEATURES, codemodel="jitdefault", jit=True)


def assemble(module: Any) -> bytes:
    """An LLVM module's object code."""
    machine = target()
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    return bytes(machine.emit_object(module))


class Library:
    """Object code in memory. Its functions last as long as it does."""

    def __init__(self, code: bytes) -> None:
        self._code = code
        self._engine = binding.create_mcjit_compiler(binding.parse_assembly(""), target())
        self._engine.add_object_file(binding.ObjectFileRef.from_data(code))
        self._engine.finalize_object()
        self.address: Callable[[str], int] = cache(self._engine.get_function_address)
