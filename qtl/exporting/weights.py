"""A file's matrices and vectors, laid out for `templates/products.c`."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from qtl.exporting.arrays import Arrays
from qtl.runtime.contents import Contents

BLOCK = 32  # columns that are looked up together


class Matrix(NamedTuple):
    """Some columns of a stack, with its gates below each other."""

    kind: str  # packed, floats or halves
    name: str
    fields: tuple[object, ...]  # of its struct
    sums: int = 0  # that a product with it keeps

    def product(self, first_row: int, rows: int, x: str, y: str) -> str:
        work = "work, " if self.kind == "packed" else ""
        return f"multiply_{self.kind}({work}&{self.name}, {first_row}, {rows}, {x}, {y});"


class Weights:
    """Each becomes an array when a function first asks for it."""

    def __init__(self, contents: Contents, arrays: Arrays) -> None:
        self._contents, self._arrays, program = contents, arrays, contents.header.program
        self.names = _identifiers([*program.stacks, *program.vectors])
        self.matrices: dict[tuple[str, int, int], Matrix] = {}

    def vector(self, name: str) -> str:
        return self._arrays.add(self.names[name], self._contents.tensors[name], np.float32)

    def matrix(self, stack: str, first: int, width: int) -> Matrix:
        if (key := (stack, first, width)) not in self.matrices:
            name = self.names[stack]
            if width < self._contents.header.program.stacks[stack].columns:
                name += f"__{first}_to_{first + width}"
            lay_out = self._packed if self._contents.is_packed(stack) else self._plain
            self.matrices[key] = lay_out(name, stack, first, first + width)
        return self.matrices[key]

    def _plain(self, name: str, stack: str, first: int, last: int) -> Matrix:
        values = self._contents.matrices(stack)[..., first:last]
        if getattr(self._contents.tensors.get(f"{stack}.values"), "dtype", None) == np.float16:
            halves = values.astype(np.float16).view(np.uint16)
            kind, array = "halves", self._arrays.add(f"{name}__halves", halves, np.uint16)
        else:
            kind, array = "floats", self._arrays.add(f"{name}__values", values, np.float32)
        return Matrix(kind, f"{name}__matrix", (last - first, array))

    def _packed(self, name: str, stack: str, first: int, last: int) -> Matrix:
        contents, group, add = self._contents, self._contents.group(stack), self._arrays.add
        terms, factors, scales = contents.terms(stack)
        gates, rows, columns = contents.header.program.stacks[stack]
        offsets = np.zeros_like(factors)
        if len(scales) == 1 < len(terms):  # term 0, whose bits are all set, then needs no plane
            offsets[1] = factors[0]
            terms, offsets, factors = terms[1:], offsets[1:], factors[1:]
        masks, codes = terms[:, None, None], contents.codes(stack).reshape(-1, columns)
        cuts = sorted({first, *range(first // group * group + group, last, group), last})
        blocks = [(n, min(n + BLOCK, b)) for a, b in pairwise(cuts) for n in range(a, b, BLOCK)]
        bits = np.zeros((len(blocks), len(masks), gates * rows, BLOCK), bool)
        for block, (start, stop) in zip(bits, blocks, strict=True):
            block[..., : stop - start] = codes[:, start:stop] & masks == masks
        by_segment = np.moveaxis(scales[..., np.array(cuts[:-1]) // group], -1, 0)
        fields = (
            gates * rows, len(cuts) - 1, len(masks), len(scales),
            add(f"{name}__widths", np.diff(cuts), np.uint16),
            add(f"{name}__bits", np.packbits(bits, axis=-1, bitorder="little"), np.uint8),
            add(f"{name}__offsets", offsets, np.float32),
            add(f"{name}__factors", factors, np.float32),
            add(f"{name}__scales", by_segment, np.float32),
        )  # fmt: skip
        return Matrix("packed", f"{name}__matrix", fields, len(masks) * gates * rows)


def _identifiers(names: list[str]) -> dict[str, str]:
    """A file's names are data. Only a plain one, such as cell.U_f, lends itself to the source."""
    found: dict[str, str] = {}
    for place, name in enumerate(names):
        plain = re.fullmatch(r"(cell|head|readout)([._][A-Za-z0-9]{1,20}){1,4}", name)
        wanted = name.replace(".", "_")
        found[name] = wanted if plain and wanted not in found.values() else f"tensor{place}"
    return found
