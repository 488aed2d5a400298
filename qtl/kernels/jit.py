"""How kernels are compiled and where they are cached."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

from qtl.cache import cache_dir

Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

# Numba notices an edit to a kernel's own file, but not to one whose functions it inlined.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE = Path(numba.config.CACHE_DIR or cache_dir() / "kernels")
_CACHE /= hashlib.sha256(_SOURCES).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile for this processor on the first call, and keep the result in qtl's cache."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    finally:
        numba.config.CACHE_DIR = usual


def inline(function: Function) -> Function:
    """Compile into the kernels that call it. Such a function cannot allocate arrays."""
    compiler = numba.njit(forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
    return cast(Function, compiler(function))
