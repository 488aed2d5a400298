"""A run's float weights: saved, started from, and loaded as a torch module."""

import hashlib
import logging
import os
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from qtl.data.dataset import Dataset
from qtl.data.fingerprint import fingerprint
from qtl.engine.machine import Floats
from qtl.errors import require
from qtl.graph.program import Program
from qtl.nn.network import Network
from qtl.nn.quantizers import FullPrecision
from qtl.nn.words import WordTable
from qtl.runtime.contents import Contents, Tensors
from qtl.runtime.format import opened, read, to_bytes

log = logging.getLogger(__name__)

WEIGHTS_FILE, MODEL_FILE = "weights.safetensors", "model.safetensors"
Curves = list[dict[str, float]]


def weights_file(network: Network, curves: Curves, kept: int) -> bytes:
    """The word vectors are in it only if they were learned."""
    tensors = {name: tensor.detach().cpu().numpy() for name, tensor in network.floats().items()}
    untimed = [
        {name: x for name, x in point.items() if name != "epoch_seconds"} for point in curves
    ]
    return to_bytes(
        {"program": network.program.to_json(), "curves": untimed, "kept": kept}, tensors
    )


@dataclass(frozen=True, eq=False)
class SavedRun:
    folder: Path
    program: Program  # as it was trained
    floats: Tensors
    curves: Curves
    kept: int
    model: Contents
    digest: str

    @staticmethod
    def read(folder: Path) -> "SavedRun":
        require(
            (folder / WEIGHTS_FILE).is_file() and (folder / MODEL_FILE).is_file(),
            f"{folder} is no folder of a finished run: it needs {WEIGHTS_FILE} and {MODEL_FILE}",
        )
        return _read(folder, fingerprint(folder / WEIGHTS_FILE), fingerprint(folder / MODEL_FILE))

    def vectors(self) -> Floats:
        """The word vectors' floats if they were learned, and otherwise the model file's."""
        return self.floats["vectors"] if "vectors" in self.floats else self.model.word_vectors()

    def start_for(self, program: Program, data: Dataset) -> dict[str, Tensor]:
        """Its weights, for another run. A head of another shape is left to start afresh."""
        shapes: dict[str, Any] = program.stacks | program.vectors
        values = {
            name: torch.tensor(each) for name, each in self.floats.items() if name != "vectors"
        }
        misfits = [name for name, each in values.items() if each.shape != shapes.get(name)]
        for name in misfits:
            require(
                name.startswith("head."),
                f"recipe.init={self.folder} has {name} of shape {[*values[name].shape]}, and this "
                f"model has {[*shapes[name]] if name in shapes else 'none'}",
            )
        if misfits or self.model.header.labels != data.labels:
            log.info("The head starts afresh: that of %s is for another task or size.", self.folder)
            values = {name: each for name, each in values.items() if not name.startswith("head.")}
        return values | self._vectors_for(data)

    def _vectors_for(self, data: Dataset) -> dict[str, Tensor]:
        """Learned rows go to the same words. The cell is worthless with vectors of another kind."""
        theirs = {word: row for row, word in enumerate(self.model.vocabulary.words, start=1)}
        pairs = [(row, theirs[w]) for row, w in enumerate(data.vocabulary.words, 1) if w in theirs]
        here, there = np.array(pairs, int).reshape(-1, 2).T
        old, new = self.vectors()[there], data.vectors[here]
        require(
            old.shape == new.shape
            and np.vdot(old, new) > 0.2 * np.linalg.norm(old) * np.linalg.norm(new),
            f"recipe.init={self.folder} was trained with other word vectors. Note that "
            "vectors.width rotates them in a way that depends on the data's words.",
        )
        if "vectors" not in self.floats:
            return {}
        table = torch.tensor(data.vectors)
        table[here] = torch.from_numpy(old)
        return {"vectors": table}


@lru_cache(maxsize=4)
def _read(folder: Path, *_: str) -> SavedRun:
    model = read(folder / MODEL_FILE)
    with opened(folder / WEIGHTS_FILE, "weights") as (fields, floats):
        program = Program.from_json(fields["program"])
        shapes: dict[str, Any] = program.stacks | program.vectors
        shapes |= {"vectors": (model.rows, program.inputs)} if "vectors" in floats else {}
        require(
            {n: f.shape for n, f in floats.items()} == shapes, "its tensors are not its model's"
        )
        require(program.stacks == model.header.program.stacks, f"it is not that of {MODEL_FILE}")
        floats = {name: floats[name].astype(np.float32) for name in sorted(floats)}
        digest = hashlib.sha256(b"".join(each.tobytes() for each in floats.values())).hexdigest()
        return SavedRun(folder, program, floats, fields["curves"], fields["kept"], model, digest)


def load_network(folder: str | os.PathLike[str], floats: bool = False) -> Network:
    """A finished run as a torch module, which needs none of the code that defined it.

    Its weights are the quantized ones, or with `floats` those that training kept behind them.
    """
    run = SavedRun.read(Path(folder).expanduser())
    values = run.floats | {"vectors": run.vectors() if floats else run.model.word_vectors()}
    if not floats:
        values |= {name: run.model.matrices(name) for name in run.program.stacks}
    tensors = {name: torch.tensor(each) for name, each in values.items()}
    words = WordTable(tensors["vectors"], FullPrecision(), learns=False)
    plain = dict.fromkeys(run.program.stacks, FullPrecision())
    return Network(run.program, tensors, plain, run.model.vocabulary, words).eval()
