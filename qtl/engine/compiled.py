"""Object code, kept in memory and in qtl's cache."""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path

import llvmlite

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.engine.machine import CPU, FEATURES, Library
from qtl.errors import QtlError

_SOURCES = "kernels/*.py", "engine/*.py", "graph/ops.py"
_LOCK, _LOADED = threading.Lock(), dict[str, Library]()


def compiled(description: str, make: Callable[[], bytes]) -> Library:
    """A file is a digest, then the code. One that is absent or damaged is made anew."""
    with _LOCK:
        if description not in _LOADED:
            key, saved = hashlib.sha256(f"{_edition()} {description}".encode()).digest(), b""
            with suppress(OSError, RuntimeError):  # the second: there is no home folder
                saved = _file(key).read_bytes()
            digest, code = saved[:32], saved[32:]
            if digest != hashlib.sha256(key + code).digest():
                code = make()
                with suppress(QtlError, OSError, RuntimeError):
                    write_atomically(_file(key), hashlib.sha256(key + code).digest() + code)
            _LOADED[description] = Library(code)
        return _LOADED[description]


def _file(key: bytes) -> Path:
    return cache_dir() / "kernels" / key.hex()[:32]


@cache
def _edition() -> str:
    """All that the code depends on, the kind of processor included."""
    files = sorted(file for pattern in _SOURCES for file in Path(__file__).parents[1].glob(pattern))
    sources = hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()
    system = llvmlite.binding.get_process_triple()
    return f"{sources} {llvmlite.__version__} {system} {CPU} {FEATURES}"
