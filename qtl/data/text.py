"""A user's text file, as strings."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO, AnyStr

from charset_normalizer import from_bytes

from qtl.errors import QtlError, require

MAX_BYTES = 2**29
BLOCK = 2**20
ENCODINGS = ["utf_16", "utf_8", "cp1252"]  # of those that fit, the first is right

_UNREADABLE = re.compile("[\0\udc80-\udcff]")  # NUL, or a byte that could not be decoded


def check_file(path: Path) -> None:
    try:
        require(path.stat().st_size <= MAX_BYTES, f"{path}: the file is over the limit of 512 MiB")
        require(path.is_file(), f"cannot read {path}: it is a folder or a pipe, not a file")
        path.open("rb").close()
    except OSError as error:
        raise QtlError(f"cannot read {path}: {error.strerror}") from None


def read_text(path: Path) -> str:
    return "".join(read_blocks(path))


def read_blocks(path: Path, encoding: str | None = None, advice: str = "") -> Iterator[str]:
    """The text in blocks of whole lines, without a byte-order mark, and with its own line ends.

    `advice` says how to name another encoding.
    """
    check_file(path)
    chosen, line = encoding or _detect(path, advice), 1
    try:
        with path.open(encoding=chosen, errors="surrogateescape", newline="") as file:
            for block in _blocks(file):
                if fault := _fault(block, chosen, detected=encoding is None):
                    line += count_line_ends(block[: fault[0]])
                    raise QtlError(
                        f"{path}, line {line}: {fault[1]}. Correct the line, or save the file in "
                        f"UTF-8.{advice}"
                    )
                yield block.removeprefix("\ufeff")
                line += count_line_ends(block)
    except (OSError, UnicodeError) as error:
        raise QtlError(f"cannot read {path} as {chosen}: {error}.{advice}") from None


def count_line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")


def _blocks(file: IO[AnyStr]) -> Iterator[AnyStr]:
    while block := file.read(BLOCK):
        yield block + file.readline(BLOCK)


def _detect(path: Path, advice: str) -> str:
    with path.open("rb") as file:
        sample = next((block for block in _blocks(file) if _is_doubtful(block)), b"")
    sample += b" " * (len(sample) % 2)  # a block may end halfway through a line end in UTF-16
    fits = from_bytes(
        sample, cp_isolation=ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    match = min(fits, key=lambda fit: ENCODINGS.index(fit.encoding), default=None)
    if match is None or "\0" in str(match):
        raise QtlError(
            f"{path}: this is not text in UTF-8, UTF-16 (with a byte-order mark) or Windows-1252, "
            "or it holds NUL characters. Unpack it if it is compressed; save a spreadsheet as CSV "
            f"in UTF-8.{advice}"
        )
    return match.encoding


def _is_doubtful(block: bytes) -> bool:
    return not block.isascii() or b"\0" in block


def _fault(block: str, encoding: str, detected: bool) -> tuple[int, str] | None:
    """Where the text is not what was written, and why."""
    if detected and encoding == "cp1252":  # which fits nearly anything: é would become Ã©
        in_utf8 = block.encode(encoding, "surrogateescape").decode(errors="surrogateescape")
        stray, sound = _UNREADABLE.search(in_utf8), re.search("[^\0-\x7f\udc80-\udcff]", in_utf8)
        if sound:
            culprit = stray or sound
            return len(in_utf8[: culprit.start()].encode(errors="surrogateescape")), (
                f"the file mixes encodings: {sound[0]!r} is in UTF-8, and "
                f"{'a character on this line' if stray else 'an earlier line'} is not"
            )
    if ("\0" in block or not block.isascii()) and (found := _UNREADABLE.search(block)):
        return found.start(), f"the byte {ord(found[0]) & 0xFF:#04x} is not text in {encoding}"
    return None
