"""Calling the hand-written kernels, whose object code is cached. Only a miss imports Numba."""

import ctypes
import hashlib
import logging
import threading
from array import array
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.engine.machine import CPU, FEATURES, Library
from qtl.errors import QtlError

log = logging.getLogger(__name__)

_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_void_p)
_PACKAGE = Path(__file__).parents[1]
_SOURCES = "kernels/*.py", "engine/machine.py", "graph/ops.py"
_LOCK, _LOADED = threading.Lock(), dict[tuple[str, str], tuple[Library, int, Any]]()


class Step:
    """A kernel with all its arguments but the first two, the range of rows to work on.

    `name` is `module:function` in `qtl.kernels`. It takes whole numbers and arrays.
    """

    def __init__(self, name: str, *arguments: Any) -> None:
        words: list[int] = []
        types = ""
        for each in arguments:
            if isinstance(each, np.ndarray):  # as Numba passes it
                words += (
                    0,
                    0,
                    each.size,
                    each.itemsize,
                    each.ctypes.data,
                    *each.shape,
                    *each.strides,
                )
                types += f"{each.dtype.char}{each.ndim}"
            else:
                words.append(each)
                types += "_"
        _, self.function, self._call = _LOADED.get((name, types)) or _load(name, types, arguments)
        self._kept = arguments, array("q", words)
        self.arguments = self._kept[1].buffer_info()[0]

    def __call__(self, start: int, stop: int) -> None:
        self._call(start, stop, self.arguments)

    def move(self, address: int) -> None:
        """Its first array is now at this address, with the same shape and strides."""
        self._kept[1][4] = address


def _load(name: str, types: str, arguments: tuple[Any, ...]) -> tuple[Library, int, Any]:
    """A file is the code's digest, then the code. One that is absent or damaged is made anew."""
    key = f"{_edition()} {name} {types}".encode()
    with _LOCK:
        saved = b""
        with suppress(OSError, RuntimeError):  # the second: there is no home folder
            saved = _file(key).read_bytes()
        digest, code = saved[:32], saved[32:]
        if digest != hashlib.sha256(key + code).digest():
            _explain_the_wait()
            from qtl.kernels.jit import object_code

            code = object_code(name, arguments)
            with suppress(QtlError, OSError, RuntimeError):
                write_atomically(_file(key), hashlib.sha256(key + code).digest() + code)
        library = Library(code)
        address = library.address("step")
        return _LOADED.setdefault((name, types), (library, address, _FUNCTION(address)))


def _file(key: bytes) -> Path:
    return cache_dir() / "kernels" / hashlib.sha256(key).hexdigest()[:32]


@cache
def _edition() -> str:
    """All that the code depends on, the kind of processor included."""
    files = sorted(file for pattern in _SOURCES for file in _PACKAGE.glob(pattern))
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    return (
        f"{sources} {llvmlite.__version__} {llvmlite.binding.get_process_triple()} {CPU} {FEATURES}"
    )


@cache
def _explain_the_wait() -> None:
    log.warning("Compiling kernels for this processor. That takes some seconds, and only once.")
