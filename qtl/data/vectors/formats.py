"""Streaming a few words' vectors out of a GloVe, word2vec or fastText file."""

import gzip
import io
import re
import zipfile
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import takewhile
from pathlib import Path
from statistics import mode
from typing import IO, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from qtl.data.source import WordVectors
from qtl.errors import QtlError, require

MAX_WIDTH = 16_384
MAX_LINE = 2**20  # bytes; also the size of a read

_HEADER = re.compile(rb"\s*(\d{1,18})[ \t]+(\d{1,18})[ \t\r]*\n")
_NUMBER = re.compile(rb"[+-]?(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|[+-]?inf|nan", re.IGNORECASE)
_NOT_VECTORS = re.compile(r"(^|/)(\.|__MACOSX|readme|licen[sc]e)|/$", re.IGNORECASE)

# For each word of a file: the word and its vector, or None if the word is not needed.
Entries: TypeAlias = Iterator[tuple[bytes, NDArray[np.float32]] | None]
Needed: TypeAlias = Callable[[bytes], bool]  # given a word up to its first space


def stream_vectors(path: Path, wanted: Collection[str], extra: int = 0) -> WordVectors:
    """The wanted words that the file has, and its first `extra` others. Memory holds no more."""
    starts = {word.encode().partition(b" ")[0] for word in wanted}
    words: dict[str, None] = {}
    floats = bytearray()
    try:
        with ExitStack() as stack:
            raw = stack.enter_context(path.open("rb"))
            stream = io.BufferedReader(cast(io.RawIOBase, _unpacked(path, raw, stack)), MAX_LINE)
            width, entries = _open(path, stream, lambda start: extra > 0 or start in starts)
            size = path.stat().st_size
            bar = tqdm(desc=path.name, total=size, unit="B", unit_scale=True, delay=1, leave=False)
            stack.enter_context(bar)
            for count, entry in enumerate(entries):
                if not count % 4096:
                    bar.update(raw.tell() - bar.n)
                if entry is None:
                    continue
                word = entry[0].decode(errors="replace")  # word2vec cuts long words mid-character
                if word not in words and (word in wanted or extra > 0):
                    extra -= word not in wanted
                    words[word] = None
                    floats += entry[1].data
    except (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise QtlError(f"cannot read {path}, which may be damaged or cut short: {error}") from None
    return WordVectors(list(words), np.frombuffer(floats, np.float32).reshape(-1, width))


def _unpacked(path: Path, raw: io.BufferedReader, stack: ExitStack) -> IO[bytes] | gzip.GzipFile:
    magic = raw.peek(4)
    if magic.startswith(b"\x1f\x8b"):
        return stack.enter_context(gzip.GzipFile(fileobj=raw))
    if magic.startswith(b"PK\x03\x04"):
        archive = stack.enter_context(zipfile.ZipFile(raw))
        names = [name for name in archive.namelist() if not _NOT_VECTORS.search(name)]
        require(
            len(names) == 1,
            f"{path} holds {len(names)} files ({', '.join(names[:10])}). "
            "Unzip the one that you want, and give it as vectors.path.",
        )
        return stack.enter_context(archive.open(names[0]))
    return raw


def _open(
    path: Path, stream: "io.BufferedReader[io.RawIOBase]", needed: Needed
) -> tuple[int, Entries]:
    """Tell the format from the first lines."""
    if stream.peek(3).startswith(BOM_UTF8):
        stream.read(len(BOM_UTF8))
    start = stream.peek(MAX_LINE)
    require(
        b"\n" in start or b"\r" not in start.rstrip(),
        f"{path}: its lines end in a bare carriage return. Save it with Unix or Windows line ends.",
    )
    header = _HEADER.match(start)
    skipped = stream.read(header.end()) if header else b""
    lines = [line for line in start[len(skipped) :].split(b"\n", 9)[:9] if line.strip()]
    numbers = [sum(1 for _ in takewhile(_NUMBER.fullmatch, row.split()[:0:-1])) for row in lines]
    seen = mode(numbers or [0])
    count, width = map(int, header.groups()) if header else (None, seen)
    require(
        width,
        f"{path}: these are not word vectors. Give GloVe text, word2vec text or binary, or a "
        "fastText .vec (not its .bin): in UTF-8, with decimal points, and spaces between numbers.",
    )
    require(width <= MAX_WIDTH, f"{path}: vectors {width:,} wide are over the limit, {MAX_WIDTH:,}")
    if count is not None and not seen:
        return width, _binary(path, stream, needed, width, count)
    require(
        seen == width or len(lines) == 1,
        f"{path}, line 1: the header gives a width of {width}, but the vectors have {seen} numbers",
    )
    return width, _text(path, stream, needed, width, count, skipped.count(b"\n"))


def _text(
    path: Path, stream: IO[bytes], needed: Needed, width: int, count: int | None, skipped: int
) -> Entries:
    found = 0
    for number, line in enumerate(iter(partial(stream.readline, MAX_LINE), b""), skipped + 1):
        if len(line) == MAX_LINE:
            raise QtlError(f"{path}, line {number}: the line is over the limit of 1 MiB")
        if line.isspace():
            continue
        found += 1
        # Most lines are only counted, which is enough to find one that was cut short.
        if found > 1 and line.count(b" ") >= width and not needed(line.split(None, 1)[0]):
            yield None
            continue
        fields = line.split()
        parts, values = fields[:-width], fields[-width:]
        try:
            if not parts and len(values) == width and line[:1].isspace():
                yield None  # the word is itself a space
                continue
            # A word may hold spaces, as in ". . ." or "route 66", but no vector's numbers.
            if not parts or any(b"." in part and _NUMBER.fullmatch(part) for part in parts[1:]):
                raise ValueError(f"{len(fields) - 1} numbers follow the word, not {width}")
            word = b" ".join(parts)
            yield (word, _finite(np.array(values, np.float64))) if needed(parts[0]) else None
        except ValueError as error:
            raise QtlError(f"{path}, line {number}: {error}") from None
    require(
        count in (None, found),
        f"{path}, line 1: the header promises {count} words, but {found} follow. "
        "If the file was changed on purpose, delete that line.",
    )


def _binary(path: Path, stream: IO[bytes], needed: Needed, width: int, count: int) -> Entries:
    buffer, at, size = b"", 0, 4 * width
    for number in range(1, count + 1):
        space = buffer.find(b" ", at)
        if space < 0 or space + 1 + size > len(buffer):
            buffer, at = buffer[at:] + stream.read(MAX_LINE), 0
            space = buffer.find(b" ")
        try:
            if space < 0 or space + 1 + size > len(buffer):
                raise ValueError("the file is cut short or damaged")
            word, at = buffer[at:space].strip(), space + 1 + size
            vector = partial(np.frombuffer, buffer, "<f4", width, space + 1)
            yield (word, _finite(vector())) if needed(word) else None
        except ValueError as error:
            raise QtlError(f"{path}, word {number} of {count} (binary word2vec): {error}") from None
    require(
        not (buffer[at:] + stream.read(MAX_LINE)).strip(),
        f"{path} (binary word2vec): more follows the {count} words that the header promises",
    )


def _finite(vector: NDArray[np.floating]) -> NDArray[np.float32]:
    if not np.abs(vector).max() <= np.finfo(np.float32).max:
        raise ValueError("the vector holds NaN or an infinite number")
    return vector.astype(np.float32)
