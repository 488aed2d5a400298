"""A user's text file, as a string."""

import math
from pathlib import Path

from charset_normalizer import from_bytes

from qtl.errors import QtlError, require

MAX_BYTES = 2**29
ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # of those that fit, the first is right


def read_text(path: Path) -> str:
    """The file's text, without a byte-order mark and with its line ends as they are."""
    try:
        require(path.stat().st_size <= MAX_BYTES, f"{path}: the file is over the limit of 512 MiB")
        raw = path.read_bytes()
    except OSError as error:
        raise QtlError(f"cannot read {path}: {error.strerror}") from None
    fits = from_bytes(raw, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    match = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
    if match is None or "\0" in str(match):
        raise QtlError(
            f"{path}: this is not text in UTF-8, UTF-16 (with a byte-order mark) or Windows-1252, "
            "or it holds NUL characters. Unpack it if it is compressed; "
            "save a spreadsheet as CSV in UTF-8."
        )
    return str(match)
