"""What a model file holds, and the checks that it passes before a kernel may read it."""

import json
import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qtl.data.tree import Shape
from qtl.errors import QtlError, require

VERSION = 1
MAX_SIZE = 16_384  # of any layer
_BETWEEN_WORDS = b"\xff"  # never part of UTF-8

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True)
class Header:
    """The file's description of itself, stored as JSON under the metadata key `qtl`."""

    shape: Shape
    inputs: int
    hidden: int
    head_hidden: int
    classes: int
    bits: int
    norm: str
    eps: float
    vector_bits: int
    words: int
    score_range: tuple[float, float]
    trees: dict[str, str]

    def __post_init__(self) -> None:
        for name in ("inputs", "hidden", "head_hidden", "classes"):
            size = getattr(self, name)
            require(type(size) is int and 0 < size <= MAX_SIZE, f"{name} is {size!r}")
        require(type(self.words) is int and self.words >= 0, f"words is {self.words!r}")
        require(
            type(self.bits) is int and self.bits in (*range(1, 9), 32), f"bits is {self.bits!r}"
        )
        require(self.vector_bits in (1, 2, 4, 8, 32), f"vector_bits is {self.vector_bits!r}")
        require(self.norm in ("off", "weights", "activations"), f"norm is {self.norm!r}")
        require(self.norm == "off" or 0 < self.eps < math.inf, f"eps is {self.eps}")
        low, high = self.score_range
        require(-math.inf < low < high < math.inf, f"score_range is {self.score_range}")
        require(isinstance(self.trees["kind"], str), f"trees is {self.trees}")

    def stacks(self) -> dict[str, tuple[int, int]]:
        """The gates and columns of each stack of matrices."""
        x, h = self.inputs, self.hidden
        if self.shape is Shape.DEPENDENCY:
            return {"W": (4, x), "U": (3, h), "U_f": (1, h)}
        return {"W": (2, x), "U": (5, 2 * h)}

    def layout(self, tensors: Tensors) -> dict[str, tuple[str, tuple[int, ...]]]:
        """The dtype and shape of every tensor. Only the lengths of lists come from `tensors`."""
        h, rows = self.hidden, 1 + self.words

        def length(name: str) -> int:
            return tensors[name].size if name in tensors else 0

        layout: dict[str, tuple[str, tuple[int, ...]]] = {
            "bias": ("float32", (4 if self.shape is Shape.DEPENDENCY else 7, h)),
            "head.product.weight": ("float16", (self.head_hidden, h)),
            "head.distance.weight": ("float16", (self.head_hidden, h)),
            "head.product.bias": ("float16", (self.head_hidden,)),
            "head.out.weight": ("float16", (self.classes, self.head_hidden)),
            "head.out.bias": ("float16", (self.classes,)),
            "vocabulary": ("uint8", (length("vocabulary"),)),
        }
        if self.vector_bits == 32:
            layout["vectors.values"] = "float32", (rows, self.inputs)
        else:
            layout["vectors.codes"] = "uint8", (rows, self.vector_bits, -(-self.inputs // 8))
            layout["vectors.scales"] = "float16", (rows,)
            layout["vectors.mean"] = "float16", (self.inputs,)
        for name, (gates, columns) in self.stacks().items():
            if self.bits == 32:
                layout[f"{name}.values"] = "float32", (gates, h, columns)
            else:
                terms = length(f"{name}.terms")
                shared = length(f"{name}.scales") == terms * gates
                layout[f"{name}.codes"] = "uint8", (gates, h, self.bits, -(-columns // 8))
                layout[f"{name}.terms"] = "uint8", (terms,)
                layout[f"{name}.scales"] = "float32", (terms, gates, 1 if shared else h)
            if self.norm != "off":
                layout[f"{name}.affine"] = "float32", (2, gates, h)
        return layout


def join_words(words: tuple[str, ...]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(word.encode() + _BETWEEN_WORDS for word in words), np.uint8)


def split_words(joined: NDArray[np.uint8]) -> list[str]:
    return [word.decode() for word in joined.tobytes().split(_BETWEEN_WORDS)[:-1]]


def encode(header: Header, tensors: Tensors) -> bytes:
    description = json.dumps({"format": VERSION, **asdict(header)}, separators=(",", ":"))
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return save(contiguous, {"qtl": description})


def bytes_by_part(tensors: Tensors, file_bytes: int) -> dict[str, int]:
    parts = dict.fromkeys(("codes", "scales", "head", "vectors", "vocabulary"), 0)
    for name, tensor in tensors.items():
        owner, _, field = name.partition(".")
        in_cell = "codes" if field in ("codes", "values") else "scales"
        parts[owner if owner in parts else in_cell] += tensor.nbytes
    return parts | {"header": file_bytes - sum(parts.values())}


def read(path: Path) -> tuple[Header, Tensors]:
    require(path.is_file(), f"{path}: no such model file")
    try:
        with safe_open(path, "numpy") as file:
            description = (file.metadata() or {}).get("qtl", "")
            require(description, "it is a safetensors file, but not a qtl model")
            header = _header(json.loads(description))
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        _check(header, tensors)
    except (QtlError, OSError) as error:
        raise QtlError(f"{path} cannot be loaded: {error}") from None
    except SafetensorError as error:
        raise QtlError(f"{path} is truncated or is not a model file ({error})") from None
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise QtlError(f"{path} is damaged ({type(error).__name__}: {error})") from None
    return header, tensors


def _header(fields: dict[str, Any]) -> Header:
    version = fields.pop("format")
    require(
        version <= VERSION,
        f"it has format {version}, and this qtl reads up to format {VERSION}. Upgrade qtl.",
    )
    fields.update(shape=Shape(fields["shape"]), score_range=tuple(fields["score_range"]))
    return Header(**fields)


def _check(header: Header, tensors: Tensors) -> None:
    layout = header.layout(tensors)
    odd = sorted(layout.keys() ^ tensors.keys())
    require(not odd, f"these tensors are missing or out of place: {', '.join(odd)}")
    for name, (dtype, shape) in layout.items():
        tensor = tensors[name]
        require(
            (tensor.dtype.name, tensor.shape) == (dtype, shape),
            f"{name} is {tensor.dtype} {list(tensor.shape)}, but must be {dtype} {list(shape)}",
        )
        require(np.isfinite(tensor).all(), f"{name} holds a value that is not a finite number")
        if name.endswith(".terms"):
            terms = tensor.tolist()
            require(
                terms[:1] == [0] and terms == sorted(set(terms)) and terms[-1] < 2**header.bits,
                f"{name} must rise from 0 and stay below {2**header.bits}",
            )
    words = len(split_words(tensors["vocabulary"]))
    require(words == header.words, f"the vocabulary has {words:,} words, not {header.words:,}")
