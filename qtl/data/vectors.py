"""The settings of the word vectors, and the cached subset of a user's file."""

import hashlib
import io
import json
import logging
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.data.fingerprint import fingerprint
from qtl.data.source import WordVectors
from qtl.data.vector_formats import stream_vectors
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

MAX_EXTRA_WORDS = 5_000_000
CACHE_VERSION = 1


@dataclass(frozen=True)
class Vectors:
    """Where the frozen word vectors come from, and how the model keeps them."""

    path: Path | None = None
    bits: int = 32
    extra_words: int = 0

    def __post_init__(self) -> None:
        if self.path is not None:
            object.__setattr__(self, "path", Path(self.path).expanduser())
        require(
            self.bits in (32, 8, 4, 2, 1), f"vectors.bits must be 32, 8, 4, 2 or 1, not {self.bits}"
        )
        require(
            0 <= self.extra_words <= MAX_EXTRA_WORDS,
            f"vectors.extra_words must be from 0 to {MAX_EXTRA_WORDS:,}, not {self.extra_words}",
        )


def read_vectors(path: Path, wanted: Collection[str], extra: int = 0) -> WordVectors:
    """`stream_vectors`, once for each state of the file and set of words, even across processes."""
    key = json.dumps([CACHE_VERSION, fingerprint(path), sorted(wanted), extra])
    cached = cache_dir() / "vectors" / f"{hashlib.sha256(key.encode()).hexdigest()}.npz"
    try:
        with FileLock(cached.with_suffix(".lock")):
            with (
                suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),  # absent or damaged
                cached.open("rb") as file,
            ):
                saved = np.load(file, allow_pickle=False)
                return WordVectors(json.loads(saved["words"].tobytes()), saved["matrix"])
            log.info("Reading word vectors from %s; those needed will be cached.", path)
            found = stream_vectors(path, wanted, extra)
            packed = io.BytesIO()
            words = np.frombuffer(json.dumps(found.words).encode(), np.uint8)
            np.savez(packed, words=words, matrix=found.matrix)
            write_atomically(cached, packed.getvalue())
            return found
    except OSError as error:
        raise QtlError(f"cannot use the cache ({error}); QTL_CACHE moves it") from None
