"""A model file's bytes: safetensors, with the header as JSON under the metadata key `qtl`."""

import json
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from qtl.errors import QtlError, require
from qtl.graph.program import Program
from qtl.runtime.contents import Contents, Header, Tensors
from qtl.runtime.format1 import from_format_1

VERSION = 2


def encode(contents: Contents) -> bytes:
    header = vars(contents.header) | {"program": contents.header.program.to_json()}
    return to_bytes({"format": VERSION, **header}, contents.tensors)


def to_bytes(description: dict[str, Any], tensors: Tensors) -> bytes:
    contiguous = {name: np.ascontiguousarray(tensor) for name, tensor in tensors.items()}
    return save(contiguous, {"qtl": json.dumps(description, separators=(",", ":"))})


def read(path: Path) -> Contents:
    with opened(path, "model") as (fields, tensors):
        version = fields.pop("format")
        require(
            version in range(1, VERSION + 1),
            f"it has format {version}, and this qtl reads up to format {VERSION}. Upgrade qtl.",
        )
        if version == 1:
            return from_format_1(fields, tensors)
        fields.update(
            {name: tuple(fields[name]) for name in ("score_range", "labels", "two_values")}
        )
        fields["program"] = Program.from_json(fields["program"])
        return Contents(Header(**fields), tensors)


@contextmanager
def opened(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Tensors]]:
    """A file's description and tensors. Whatever goes wrong in the block is the file's fault."""
    require(path.is_file(), f"{path}: no such {kind} file")
    try:
        with safe_open(path, "numpy") as file:
            description = (file.metadata() or {}).get("qtl", "")
            require(description, f"it is a safetensors file, but not a qtl {kind}")
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        yield json.loads(description), tensors
    except (QtlError, OSError) as error:
        raise QtlError(f"{path} cannot be loaded: {error}") from None
    except SafetensorError as error:
        raise QtlError(f"{path} is truncated or is not a {kind} file ({error})") from None
    except _DAMAGE as error:
        raise QtlError(f"{path} is damaged ({type(error).__name__}: {error})") from None


_DAMAGE = (
    *(ValueError, TypeError, LookupError, AttributeError, ArithmeticError),
    *(RecursionError, zlib.error),
)


def bytes_by_part(tensors: Tensors, file_bytes: int) -> dict[str, int]:
    parts = dict.fromkeys(("codes", "scales", "head", "vectors", "vocabulary"), 0)
    for name, tensor in tensors.items():
        owner = name.partition(".")[0].replace("readout", "head")
        in_cell = "codes" if name.endswith((".codes", ".values")) else "scales"
        parts[owner if owner in parts else in_cell] += tensor.nbytes
    return parts | {"header": file_bytes - sum(parts.values())}
