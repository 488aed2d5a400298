"""Errors in a user's own classes, told with the line that is at fault."""

import sysconfig
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from traceback import extract_tb

from qtl.errors import QtlError

_INSTALLED = Path(__file__).parent, *(Path(sysconfig.get_path(n)) for n in ("stdlib", "purelib"))


def is_users(file: Path) -> bool:
    """Whether the file is neither qtl's, nor Python's, nor an installed package's."""
    return file.is_file() and not any(file.is_relative_to(folder) for folder in _INSTALLED)


@contextmanager
def users_code(failure: str) -> Iterator[None]:
    """Whatever the block raises becomes a QtlError, with the last line that was the user's."""
    try:
        yield
    except Exception as error:
        frames = [each for each in extract_tb(error.__traceback__) if is_users(Path(each.filename))]
        line = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        if isinstance(error, QtlError) and (not line or line in str(error)):
            raise
        kind = "" if isinstance(error, QtlError) else f"{type(error).__name__}: "
        raise QtlError(f"{failure}: {kind}{error}{line}") from error
