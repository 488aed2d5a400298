"""What a run leaves."""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.atomic import write_atomically
from qtl.data.dataset import Split
from qtl.data.table import Row, Table


@dataclass(frozen=True, eq=False)
class Result:
    """The figures of the kept epoch, each epoch's curves, the test predictions and the model."""

    metrics: dict[str, float]
    curves: list[dict[str, float]] = field(repr=False)
    test: Split = field(repr=False)
    predictions: NDArray[np.float64] = field(repr=False)
    model_file: bytes = field(repr=False)

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write model.safetensors, predictions.tsv and metrics.json. Return the model's path."""
        folder = Path(folder).expanduser()
        metrics = {name: None if math.isnan(x) else x for name, x in self.metrics.items()}
        write_atomically(folder / "model.safetensors", self.model_file)
        write_atomically(folder / "predictions.tsv", self._table().encode())
        write_atomically(folder / "metrics.json", (json.dumps(metrics, indent=2) + "\n").encode())
        return folder / "model.safetensors"

    def _table(self) -> Table:
        predicted = (f"{score:.7g}" for score in self.predictions)
        rows = zip(self.test.ids, self.test.scores.tolist(), predicted, strict=True)
        return Table(("id", "gold", "predicted"), [Row(0, cells) for cells in rows], "\t")
