"""A recorded run as plain data, from MLflow's client or straight from a SQLite store."""

import json
import math
import sqlite3
from collections.abc import Collection
from contextlib import closing
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from mlflow.entities import Run

from qtl.tracking.metrics import unpack

MODEL_FILE = "model.safetensors"
FILES_TAG = "files"
BASIC_FILES = ["config.yaml", "metrics.json", "predictions.tsv", MODEL_FILE]  # without that tag


@dataclass(frozen=True)
class StoredRun:
    run_id: str
    status: str
    deleted: bool
    start_time: int
    params: dict[str, str] = field(default_factory=dict)
    tags: dict[str, str] = field(default_factory=dict)
    logged_metrics: dict[str, float] = field(default_factory=dict)

    @staticmethod
    def of(run: Run) -> "StoredRun":
        info, data = run.info, run.data
        state = info.status, info.lifecycle_stage == "deleted", info.start_time
        return StoredRun(info.run_id, *state, data.params, data.tags, data.metrics)

    @cached_property
    def metrics(self) -> dict[str, float]:
        return unpack(self.logged_metrics, self.tags)

    @property
    def files(self) -> list[str]:
        return json.loads(self.tags[FILES_TAG]) if FILES_TAG in self.tags else BASIC_FILES


def read_runs(
    file: Path, experiment_id: str, signatures: Collection[str] | None
) -> list[StoredRun]:
    """The runs with these signatures, or with any, newest first.

    MLflow's client takes some thirty times as long, and cannot search for a list of tags.
    """
    with closing(sqlite3.connect(file, timeout=20)) as database:
        found = database.execute(
            "SELECT run_uuid, status, lifecycle_stage = 'deleted', start_time, value "
            "FROM runs JOIN tags USING (run_uuid) WHERE key = 'signature' AND experiment_id = ? "
            "ORDER BY start_time DESC, run_uuid",
            (experiment_id,),
        )
        runs = {
            run_id: StoredRun(run_id, status, bool(deleted), start_time)
            for run_id, status, deleted, start_time, signature in found
            if signatures is None or signature in signatures
        }
        for run_id, run in runs.items():
            for table, values in [("params", run.params), ("tags", run.tags)]:
                select = f"SELECT key, value FROM {table} WHERE run_uuid = ?"
                values.update(database.execute(select, (run_id,)))
            metrics = database.execute(
                "SELECT key, value, is_nan FROM latest_metrics WHERE run_uuid = ?", (run_id,)
            )
            run.logged_metrics.update((key, math.nan if nan else x) for key, x, nan in metrics)
    return list(runs.values())
