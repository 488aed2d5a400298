"""The store's runs and their files, for reports, predictions and warm starts."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from qtl.cache import cache_dir
from qtl.errors import QtlError, require
from qtl.tracking.connection import connect, explained, store_exists
from qtl.tracking.runs import MODEL_FILE, StoredRun
from qtl.tracking.store import Store

TAGS = ("sweep", "sweeps", "signature", "code", "data_digest", "inputs", "changed")


def load_runs() -> pd.DataFrame:
    """A row for each run, failed and deleted ones too, with `params.*` and `metrics.*` columns."""
    store = Store.existing()
    rows = [_row(run) for run in store.runs()] if store else []
    columns = ["run_id", "status", "deleted", "start_time", "last_asked", *TAGS]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns)


def _row(run: StoredRun) -> dict[str, object]:
    return {
        "run_id": run.run_id,
        "status": run.status,
        "deleted": run.deleted,
        "start_time": run.start_time,
        "last_asked": int(run.tags.get("last_asked", run.start_time)),
        **{tag: run.tags.get(tag, "") for tag in TAGS},
        **{f"params.{key}": value for key, value in run.params.items()},
        **{f"metrics.{key}": value for key, value in run.metrics.items()},
    }


def run_file(run_id: str, name: str) -> Path:
    """A file of a run's folder, such as `model.safetensors`, fetched once into the cache."""
    require(run_id.isalnum() and store_exists(), f"The MLflow store has no run {run_id!r}.")
    path = cache_dir() / "runs" / run_id / name
    if not path.exists():
        client = connect()
        with explained():
            if name not in _files(client, run_id):
                what = "model" if name == MODEL_FILE else name
                raise QtlError(f"The MLflow store has no {what} for the run {run_id}.")
            path.parent.mkdir(parents=True, exist_ok=True)
            with TemporaryDirectory(dir=path.parent) as scratch:
                Path(client.download_artifacts(run_id, name, scratch)).replace(path)
    return path


def model_file(run_id: str) -> Path:
    return run_file(run_id, MODEL_FILE)


def _files(client: MlflowClient, run_id: str) -> list[str]:
    try:
        return [file.path for file in client.list_artifacts(run_id)]
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return []
