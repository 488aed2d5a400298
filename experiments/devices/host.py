"""Exported C on this processor, called from Python."""

import ctypes
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.tree import Tree
from qtl.exporting.c import CModel
from qtl.exporting.zig import compile_c

STRICT = "-Wall", "-Wextra", "-pedantic", "-Werror"


class _Tree(ctypes.Structure):
    _fields_ = ("words", ctypes.c_void_p), ("parents", ctypes.c_void_p), ("count", ctypes.c_int)


def write(source: CModel, folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    for name, contents in source.files().items():
        (folder / name).write_bytes(contents)
    return folder


class Library:
    """Each call gives the C's code and its result, which is NaN after an error."""

    def __init__(
        self, source: CModel, folder: Path, file: str = "qtl.c", level: str = "-O2"
    ) -> None:
        flags = "-std=c99", *STRICT, level, "-fno-sanitize=all", "-s", "-shared", "-nostdlib"
        compile_c(write(source, folder), *flags, str(file), "-I.", "-o", "library.so")
        self.c, self._header = ctypes.CDLL(str(folder / "library.so")), source.header
        self.work = ctypes.create_string_buffer(b"\xff" * source.work_bytes)
        self.label = ctypes.c_int(-1)

    def answer(self, *sentences: str | bytes | Tree) -> tuple[int, NDArray[np.float32]]:
        """A score, or the labels' probabilities."""
        if labels := self._header.labels:
            return self._call("classify", sentences, len(labels), ctypes.byref(self.label))
        return self._call("score", sentences, 1)

    def embed(self, sentence: str | bytes | Tree) -> tuple[int, NDArray[np.float32]]:
        return self._call("embed", [sentence], self._header.program.outputs["sentence"].width)

    def _call(
        self, name: str, sentences: Sequence[Any], size: int, *others: Any
    ) -> tuple[int, NDArray[np.float32]]:
        function = self.c[f"qtl_{name}_tree" if isinstance(sentences[0], Tree) else f"qtl_{name}"]
        result = np.full(size, np.nan, np.float32)
        return function(self.work, *map(_argument, sentences), *others, result.ctypes), result


def _argument(sentence: str | bytes | Tree) -> Any:
    if not isinstance(sentence, Tree):
        return sentence.encode() if isinstance(sentence, str) else sentence
    words = (ctypes.c_char_p * len(sentence.words))(*map(str.encode, sentence.words))
    parents = (ctypes.c_int * len(sentence.parents))(*sentence.parents)
    addresses = (ctypes.cast(each, ctypes.c_void_p) for each in (words, parents))
    return ctypes.byref(_Tree(*addresses, len(words)))
