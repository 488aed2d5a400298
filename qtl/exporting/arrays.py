"""Constants as C."""

import textwrap
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

_PLAIN_BYTES = frozenset(b" +-.0123456789_ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz'")


def number(value: float) -> str:
    """The shortest literal that gives the same float32."""
    largest = float(np.finfo(np.float32).max)
    return f"{np.float32(min(max(value, -largest), largest))!s}f"


def string(text: str) -> str:
    """A literal in which nothing can end the string or start a trigraph."""
    encoded = text.encode(errors="replace")
    return '"' + "".join(chr(b) if b in _PLAIN_BYTES else f"\\{b:03o}" for b in encoded) + '"'


class Arrays:
    """They are declared at the top of the source and defined at its end, out of a reader's way."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self._arrays = prefix, dict[str, NDArray[Any]]()

    def add(self, name: str, values: ArrayLike, dtype: type[np.generic]) -> str:
        """The array's name in C, which has no empty arrays."""
        flat = np.ravel(values).astype(dtype)
        self._arrays[f"{self.prefix}_{name}"] = flat if flat.size else np.zeros(1, dtype)
        return f"{self.prefix}_{name}"

    @property
    def bytes(self) -> int:
        return sum(array.nbytes for array in self._arrays.values())

    def declarations(self) -> Iterator[str]:
        for name, array in self._arrays.items():
            kind = "float" if array.dtype == np.float32 else f"{array.dtype}_t"
            yield f"const {kind} {name}[{array.size}]"

    def definitions(self) -> Iterator[str]:
        for declared, array in zip(self.declarations(), self._arrays.values(), strict=True):
            if array.dtype == np.float32:
                items = [f"{value!s}f," for value in array]
            else:
                items = [f"0x{value:0{2 * array.itemsize}x}," for value in array.tolist()]
            count = 96 // (max(map(len, items)) + 1)
            lines = (" ".join(items[n : n + count]) for n in range(0, len(items), count))
            yield f"{declared} = {{\n" + textwrap.indent("\n".join(lines), "    ") + "\n};"
