"""Pretrained tables of pieces: WordLlama's, and Model2Vec folders."""

import hashlib
import json
import re
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file
from tokenizers import Tokenizer

from qtl.errors import QtlError, require

WORDLLAMA_TABLE = "weights/l2_supercat_256.safetensors"
WORDLLAMA_TOKENIZER = "tokenizers/l2_supercat_tokenizer_config.json"
# The tokenizer's file differs between releases, so the second checksum is of its tokens.
WORDLLAMA_CHECKSUMS = (
    "64b47a2dc493cb8e85944076601189739852d7b64e0e1eedcb1937a251cd9fd5",
    "93342b2cfb6fc37c19acd3b1cc2e27ac95086ecde957cf6c7d6f65b79eeff779",
)
MODEL2VEC_FILES = ("model.safetensors", "tokenizer.json")
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


@dataclass(frozen=True, eq=False)
class Pretrained:
    """A tokenizer, and a vector for each of its tokens."""

    name: str
    tokenizer: Tokenizer
    matrix: NDArray[np.float32]  # [tokens, width]


def read_wordllama() -> Pretrained:
    """From the package's files. Importing it would take over the logging of the whole program."""
    advice = "Install it with `pip install --force-reinstall wordllama==0.2.2.post0`."
    spec = find_spec("wordllama")
    if spec is None or spec.origin is None:
        raise QtlError(f"word pieces come from the wordllama package, which is missing. {advice}")
    folder = Path(spec.origin).parent
    table = folder / WORDLLAMA_TABLE
    tensors, tokenizer = _read(table, folder / WORDLLAMA_TOKENIZER)
    contents = table.read_bytes(), json.dumps(tokenizer.get_vocab(), sort_keys=True).encode()
    require(
        tuple(hashlib.sha256(each).hexdigest() for each in contents) == WORDLLAMA_CHECKSUMS,
        f"{folder}: this is not the table of WordLlama that qtl knows, by its checksum. {advice}",
    )
    return Pretrained("WordLlama", tokenizer, tensors["embedding.weight"].astype(np.float32))


def model2vec_files(path: Path) -> tuple[Path, ...]:
    """The files of a folder, or of a model on the Hugging Face hub, which is fetched once."""
    require(
        not path.is_file(),
        f"vectors.path={path} is a file, and vectors=pieces takes a Model2Vec folder or hub name. "
        "For GloVe, word2vec or fastText, choose vectors=default.",
    )
    require(
        path.is_dir() or (_HUB_NAME.fullmatch(path.as_posix()) and not path.parent.exists()),
        f"vectors.path={path}: no such folder. A model on the hub is named owner/model.",
    )
    folder = path if path.is_dir() else _from_hub(path.as_posix())
    files = tuple(folder / name for name in MODEL2VEC_FILES)
    require(
        all(map(Path.is_file, files)),
        f"vectors.path={path} is not a Model2Vec model, which has {' and '.join(MODEL2VEC_FILES)}",
    )
    return files


def read_model2vec(path: Path) -> Pretrained:
    """The vectors that Model2Vec averages, scaled as a whole to a mean square of 1.

    A table may be stored at any scale, and `vectors.lr` should mean the same for all.
    """
    table, tokens = model2vec_files(path)
    tensors, tokenizer = _read(table, tokens)
    stored = tensors.get("embeddings", tensors.get("embedding.weight"))
    if stored is None or stored.ndim != 2:
        raise QtlError(f"{table} holds no table of static embeddings, as Model2Vec writes them")
    size = tokenizer.get_vocab_size()
    mapping = tensors.get("mapping", np.arange(len(stored)))
    weights = tensors.get("weights", np.ones(size))
    require(
        mapping.shape == weights.shape == (size,)
        and np.isin(mapping, np.arange(len(stored))).all()
        and max(tokenizer.get_vocab().values(), default=size) < size,
        f"{table} does not have one vector for each of the {size:,} tokens of {tokens.name}",
    )
    matrix = stored[mapping.astype(np.intp)].astype(np.float32)
    matrix *= weights[:, None]
    scale = np.sqrt(np.mean(np.square(matrix), dtype=np.float64))
    require(0 < scale < np.inf, f"{table}: the vectors are all zero, or hold NaN or infinity")
    matrix /= scale
    return Pretrained(str(path), tokenizer, matrix)


@cache
def _from_hub(name: str) -> Path:
    from huggingface_hub import snapshot_download  # slow to import, and seldom needed

    try:
        return Path(snapshot_download(name, allow_patterns=list(MODEL2VEC_FILES)))
    except (OSError, ValueError) as error:
        raise QtlError(
            f"vectors.path={name} is no folder, and cannot be fetched from the Hugging Face hub: "
            f"{error}"
        ) from None


def _read(table: Path, tokens: Path) -> tuple[dict[str, NDArray[Any]], Tokenizer]:
    try:
        tensors = load_file(table)
    except (OSError, SafetensorError, TypeError) as error:
        raise QtlError(f"cannot read {table}: {error}") from None
    try:
        tokenizer = Tokenizer.from_file(str(tokens))
    except Exception as error:  # the library raises nothing narrower
        raise QtlError(f"cannot read {tokens}: {error}") from None
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tensors, tokenizer
