"""Rough cosines, from vectors of a byte a number."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from qtl.engine.machine import LANES, Floats
from qtl.kernels.jit import Call, VectorType, instruction, kernel
from qtl.kernels.simd import load, repeat, total


@instruction(lambda array, *at: VectorType(types.float32, LANES))
def load_bytes(call: Call) -> Any:
    """`load_bytes(array, *at)`: LANES signed bytes as floats."""
    whole = call.builder.load(call.address(0, ir.VectorType(ir.IntType(8), LANES)), align=1)
    return call.builder.sitofp(whole, call.result)


@kernel
def dots(start: int, stop: int, rows: NDArray[np.int8], x: Floats, out: Floats) -> None:
    """out = rows @ x, where x is padded with zeros to whole vectors."""
    for n in range(start, stop):
        sums = repeat(0.0)
        for j in range(0, len(x), LANES):
            sums += load_bytes(rows, n, j) * load(x, j)
        out[n] = total(sums)
