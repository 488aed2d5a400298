"""Telling whether a file has been edited."""

import hashlib
from pathlib import Path

from qtl.errors import QtlError, require

HASHED_BYTES = 2**25


def fingerprint(path: Path) -> str:
    """A string that changes whenever the file does.

    A small file can be rewritten within one tick of the file system's clock, so it is hashed.
    A large one is known by its metadata, which includes the change time that no tool can set back.
    """
    try:
        status = path.stat()
        require(path.is_file(), f"cannot read {path}: it is a folder or a pipe, not a file")
        if status.st_size <= HASHED_BYTES:
            return hashlib.sha256(path.read_bytes()).hexdigest()
    except OSError as error:
        raise QtlError(f"cannot read {path}: {error.strerror}") from None
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
