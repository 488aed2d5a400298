"""What a run leaves."""

import json
import math
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qtl.data.atomic import write_atomically
from qtl.data.table import Row, Table
from qtl.nn.network import Network
from qtl.training.evaluation import Outcome
from qtl.training.tasks import Columns, Task
from qtl.training.weights import MODEL_FILE, WEIGHTS_FILE, Curves


@dataclass(frozen=True, eq=False)
class Result:
    """The figures of the kept epoch, each epoch's curves, and the model in its three forms."""

    metrics: dict[str, float]
    curves: Curves = field(repr=False)
    network: Network = field(repr=False)
    model_file: bytes = field(repr=False)
    weights_file: bytes = field(repr=False)
    task: Task = field(repr=False)
    dev: Outcome = field(repr=False)
    test: Outcome = field(repr=False)

    @property
    def predictions(self) -> NDArray[Any]:
        """The score or the label of each test example."""
        return np.array(self._on_test()["predicted"])

    def save(self, folder: str | os.PathLike[str]) -> Path:
        """Write the run's files, and return the model's path."""
        folder, data = Path(folder).expanduser(), self.task.data
        metrics = {name: None if math.isnan(x) else x for name, x in self.metrics.items()}
        on_test = {name: cells for name, cells in self._on_test().items() if name != "error"}
        confusion = self.task.confusion(data.test, self.test.answers, self.test.threshold)
        files = {
            MODEL_FILE: self.model_file,
            WEIGHTS_FILE: self.weights_file,
            "predictions.tsv": _table({"id": [*data.test.ids]} | on_test),
            "dev_examples.tsv": _table(self._worst_first()),
            "confusion.tsv": confusion and _table(confusion),
            "metrics.json": (json.dumps(metrics, indent=2) + "\n").encode(),
        }
        for name, contents in files.items():
            if isinstance(contents, bytes):
                write_atomically(folder / name, contents)
            else:
                (folder / name).unlink(missing_ok=True)
        return folder / MODEL_FILE

    def _on_test(self) -> Columns:
        return self.task.columns(self.task.data.test, self.test.answers, self.test.threshold)

    def _worst_first(self) -> Columns:
        data = self.task.data
        names = ("sentence1", "sentence2") if data.dev.pairs.shape[1] == 2 else ("text",)
        texts = ([data.texts[sentence] for sentence in side] for side in data.dev.pairs.T)
        columns = {"id": [*data.dev.ids]} | dict(zip(names, texts, strict=True))
        columns |= self.task.columns(data.dev, self.dev.answers, self.dev.threshold)
        order = np.argsort(np.negative(columns["error"]), kind="stable")
        return {name: [cells[place] for place in order] for name, cells in columns.items()}


def _table(columns: Columns) -> bytes:
    cells = (
        [f"{x:.7g}" if type(x) is float else str(x) for x in each] for each in columns.values()
    )
    return Table([*columns], [Row(0, row) for row in zip(*cells, strict=True)], "\t").encode()
