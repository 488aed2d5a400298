"""The walk over a batch's levels, for every cell, in training and in scoring."""

import numpy as np
from numba import types
from numpy.typing import NDArray

from qtl.engine.machine import LANES, STEP, Floats, Ints
from qtl.kernels.jit import Call, instruction, kernel
from qtl.kernels.simd import repeat, store


@instruction(lambda function, start, stop, arguments: types.none)
def take_step(call: Call) -> None:
    """`take_step(function, start, stop, arguments)`, with the first and the last as addresses."""
    builder = call.builder
    function, start, stop, arguments = (call.cast(n, types.int64) for n in range(4))
    arguments = builder.inttoptr(arguments, STEP.args[2])
    builder.call(builder.inttoptr(function, STEP.as_pointer()), [start, stop, arguments])


@kernel
def walk(first: int, last: int, steps: NDArray[np.int64], bounds: Ints, down: int) -> None:
    """A step is a function, its arguments and the kind of rows that it works on."""
    for count in range(first, last):
        level = last - 1 - count if down else count
        for n in range(len(steps)):
            start, stop = bounds[level, steps[n, 2]], bounds[level + 1, steps[n, 2]]
            if start < stop:
                take_step(steps[n, 0], start, stop, steps[n, 1])


@kernel
def clear(start: int, stop: int, rows: Floats) -> None:
    for n in range(start, stop):
        for j in range(0, rows.shape[1], LANES):
            store(repeat(0.0), rows, n, j)
