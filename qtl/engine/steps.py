"""Calling the hand-written kernels. Numba is imported only to compile one."""

import ctypes
import logging
from array import array
from functools import cache
from typing import Any

import numpy as np

from qtl.engine.compiled import compiled

log = logging.getLogger(__name__)

_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)


class Step:
    """A kernel with all its arguments but the first two, the range of rows to work on.

    `name` is `module:function` in `qtl.kernels`. It takes whole numbers and arrays.
    """

    def __init__(self, name: str, *arguments: Any) -> None:
        words: list[int] = []
        types = ""
        for each in arguments:
            if isinstance(each, np.ndarray):  # as Numba passes it
                words += 0, 0, each.size, each.itemsize, each.ctypes.data
                words += each.shape + each.strides
                types += f"{each.dtype.char}{each.ndim}"
            else:
                words.append(each)
                types += "_"
        library = compiled(f"{name} {types}", lambda: _compile(name, arguments))
        self.function = library.address("step")
        self._call = _FUNCTION(self.function)
        self._kept = arguments, array("q", words)
        self.arguments = self._kept[1].buffer_info()[0]

    def __call__(self, start: int, stop: int) -> None:
        self._call(start, stop, self.arguments)

    def move(self, address: int) -> None:
        """Its first array is now at this address, with the same shape and strides."""
        self._kept[1][4] = address


def _compile(name: str, arguments: tuple[Any, ...]) -> bytes:
    _explain_the_wait()
    from qtl.kernels.jit import object_code

    return object_code(name, arguments)


@cache
def _explain_the_wait() -> None:
    log.warning("Compiling kernels for this processor. That takes some seconds, and only once.")
