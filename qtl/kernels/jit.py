"""How kernels are compiled and where they are cached."""

import hashlib
import logging
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core import event
from numpy.typing import NDArray

from qtl.cache import cache_dir

log = logging.getLogger(__name__)

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ints = NDArray[np.int32]
Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"error_model": "numpy", "nogil": True, "no_cfunc_wrapper": True}

# Numba notices an edit to a kernel's own file, but not to one whose functions it inlined.
_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_CACHE = Path(numba.config.CACHE_DIR or cache_dir() / "kernels")
_CACHE /= hashlib.sha256(_SOURCES).hexdigest()[:16]


def kernel(function: Function) -> Function:
    """Compile for this processor on the first call, and keep the result in qtl's cache.

    A kernel counts no references, so it can neither make nor return arrays.
    """
    return _compiled(function, cache=True, forceinline=False, _nrt=False)


def allocating_kernel(function: Function) -> Function:
    """A kernel that makes arrays, and costs more to call and to compile."""
    return _compiled(function, cache=True, forceinline=False, _nrt=True)


def inline(function: Function) -> Function:
    """Compile into the kernels that call it, under the limits of `kernel`."""
    return _compiled(function, forceinline=True, no_cpython_wrapper=True, _nrt=False)


class Pinned:
    """A kernel whose arguments have the same types in every call. Only the first call looks.

    Numba takes longer to find the types of a model's arrays than to compute a node.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._compiled: Callable[..., Any] | None = None

    def __call__(self, *arguments: Any) -> Any:
        if self._compiled is None:
            self._compiled = resolve_name(self._name).compile(tuple(map(numba.typeof, arguments)))
        return self._compiled(*arguments)

    def __reduce__(self) -> tuple[Any, ...]:
        return Pinned, (self._name,)


def _compiled(function: Function, **options: bool) -> Function:
    """Always name `forceinline` and `_nrt`, or Numba takes them from whoever calls first."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(_CACHE)
    try:
        dispatcher = numba.njit(**_OPTIONS, **options)(function)
    finally:
        numba.config.CACHE_DIR = usual

    # Numba would compile another copy for each constant and each width of integer that it is given.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda given, named: template([*map(_general, given)], named)
    return cast(Function, dispatcher)


def _general(kind: Any) -> Any:
    return types.intp if isinstance(kind, types.Integer) else types.unliteral(kind)


class _Compiling(event.Listener):  # type: ignore[misc]
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].__module__.startswith(__package__):
            _explain_the_wait()

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _explain_the_wait() -> None:
    log.warning("Compiling kernels for this processor. That takes some seconds, and only once.")


event.register("numba:compile", _Compiling())
