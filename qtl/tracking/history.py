"""The store's runs, for reports and teachers."""

from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from mlflow.entities import Run, ViewType
from mlflow.exceptions import MlflowException

from qtl.cache import cache_dir
from qtl.errors import QtlError
from qtl.tracking.store import Store

TAGS = ("sweep", "signature", "code", "data_digest", "inputs", "changed")
MODEL_FILE = "model.safetensors"


def load_runs() -> pd.DataFrame:
    """A row for each run, failed and deleted ones too, with `params.*` and `metrics.*` columns."""
    store = Store.existing()
    rows = [_row(run) for run in store.runs(view=ViewType.ALL)] if store else []
    columns = ["run_id", "status", "deleted", "start_time", *TAGS]
    return pd.DataFrame(rows) if rows else pd.DataFrame(columns=columns)


def _row(run: Run) -> dict[str, object]:
    return {
        "run_id": run.info.run_id,
        "status": run.info.status,
        "deleted": run.info.lifecycle_stage == "deleted",
        "start_time": run.info.start_time,
        **{tag: run.data.tags.get(tag, "") for tag in TAGS},
        **{f"params.{key}": value for key, value in run.data.params.items()},
        **{f"metrics.{key}": value for key, value in run.data.metrics.items()},
    }


def model_file(run_id: str) -> Path:
    """A run's model, fetched into the cache."""
    store = Store.existing()
    if store is None or not run_id.isalnum():
        raise QtlError(f"The MLflow store has no run {run_id!r}.")
    path = cache_dir() / "models" / f"{run_id}.safetensors"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=path.parent) as scratch:
            try:
                Path(store.client.download_artifacts(run_id, MODEL_FILE, scratch)).replace(path)
            except (MlflowException, OSError) as error:
                raise QtlError(f"The MLflow store has no model for the run {run_id}.") from error
    return path
