"""Writing a file whole or not at all."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from qtl.errors import QtlError, require


def write_atomically(path: Path, contents: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(contents)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A file to write, which then takes the path's place. A failure leaves the old one as it is."""
    target = path.resolve()
    partial = target.parent / f".{uuid4().hex}.partial"
    require(target.is_file() or not target.exists(), f"cannot write {path}: it is not a file")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield partial
            if target.exists():
                shutil.copymode(target, partial)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise QtlError(f"cannot write {path}: {error.strerror}") from None
