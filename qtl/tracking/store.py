"""qtl's experiment in an MLflow store."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient
from mlflow.entities import Experiment, Run, ViewType
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from qtl.errors import QtlError
from qtl.tracking.address import (
    database_file,
    experiment_name,
    is_server,
    store_uri,
    without_password,
)
from qtl.tracking.liveness import is_abandoned

SWEEPS_KEPT = 50  # in a run's `sweeps` tag, which has a limited length


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # MLflow, SQLAlchemy, the driver and the system each have their own
        uri = store_uri()
        cause = str(error).strip().partition("\n")[0].replace(uri, without_password(uri))
        raise QtlError(
            f"Cannot use the MLflow store at {without_password(uri)}: {cause}\n"
            "MLFLOW_TRACKING_URI may name another: sqlite:///runs.db or http://host:5000."
        ) from error


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    experiment_id: str

    @staticmethod
    def open() -> "Store":
        """The store and its experiment, created if need be."""
        uri, name = store_uri(), experiment_name()
        client, experiment = _connect(uri, name)
        if experiment is None or experiment.lifecycle_stage == "deleted":
            with _lock(uri):
                experiment = _create(client, name, database_file(uri))
        return Store(client, experiment.experiment_id)

    @staticmethod
    def existing() -> "Store | None":
        uri = store_uri()
        file = database_file(uri)
        if file and not file.exists():
            return None
        check_server()
        client, experiment = _connect(uri, experiment_name())
        return Store(client, experiment.experiment_id) if experiment else None

    def runs(self, where: str = "", view: int = ViewType.ACTIVE_ONLY) -> Iterator[Run]:
        """The runs that meet an MLflow filter, newest first, from every page."""
        token = None
        while True:
            page = self.client.search_runs([self.experiment_id], where, view, page_token=token)
            yield from (run for run in page if "signature" in run.data.tags)
            if not (token := page.token):
                return

    @_explained()
    def finished(self) -> dict[str, Run]:
        """The newest finished run of each signature."""
        runs = list(self.runs("attributes.status = 'FINISHED'"))
        return {run.data.tags["signature"]: run for run in reversed(runs)}

    @_explained()
    def adopt(self, run: Run, sweep: str) -> None:
        """Let the UI list an earlier run among those of a sweep that skipped it."""
        sweeps = [*run.data.tags.get("sweeps", "").split(), sweep]
        self.client.set_tag(run.info.run_id, "sweeps", " ".join(sweeps[-SWEEPS_KEPT:]))

    @_explained()
    def save_view(self, sweep: str, params: Iterable[str], metrics: Sequence[str]) -> None:
        """Add the sweep to the UI's menu of views: its runs, with these columns, best first."""
        state = {
            "searchFilter": f"tags.sweeps LIKE '%{sweep}%'",
            "selectedColumns": [
                *(f"params.`{key}`" for key in params),
                *(f"metrics.`{key}`" for key in metrics),
            ],
            "orderByKey": f"metrics.`{metrics[0]}`",
            "orderByAsc": False,
        }
        view = {"name": sweep, "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
        key = f"mlflow.sharedViewState.{sweep}"
        self.client.set_experiment_tag(self.experiment_id, key, json.dumps(view))

    @_explained()
    def mark_killed(self, ended_sweep: str | None = None) -> int:
        """End the runs that claim to be running, but whose process or sweep is gone."""
        dead = [
            run
            for run in self.runs("attributes.status = 'RUNNING'")
            if run.data.tags.get("sweep", "") == ended_sweep or is_abandoned(run)
        ]
        for run in dead:
            # It may have finished since the search.
            if self.client.get_run(run.info.run_id).info.status == "RUNNING":
                self.client.set_terminated(run.info.run_id, "KILLED")
        return len(dead)


def check_server() -> None:
    """Fail within seconds where MLflow's client would retry for minutes."""
    uri = store_uri()
    if not is_server(uri):
        return
    try:
        credentials = get_default_host_creds(uri)  # type: ignore[no-untyped-call]
        http_request(credentials, "/health", "GET", max_retries=0, timeout=4)  # type: ignore[no-untyped-call]
    except MlflowException as error:
        raise QtlError(
            f"The tracking server at {without_password(uri)} does not answer. Start it, correct "
            "MLFLOW_TRACKING_URI, or unset it to log to mlflow.db in the working directory."
        ) from error


def _lock(uri: str) -> FileLock | nullcontext[None]:
    """Two processes that create a database, or an experiment in it, at once would race."""
    file = database_file(uri)
    return FileLock(f"{file}.lock") if file else nullcontext()


@_explained()
def _connect(uri: str, name: str) -> tuple[MlflowClient, Experiment | None]:
    with _lock(uri):
        client = MlflowClient(uri)
        return client, client.get_experiment_by_name(name)


def _create(client: MlflowClient, name: str, database: Path | None) -> Experiment:
    old = client.get_experiment_by_name(name)
    if old and old.lifecycle_stage == "deleted":
        # It holds on to its name, and only a live experiment can be renamed.
        client.restore_experiment(old.experiment_id)
        client.rename_experiment(old.experiment_id, f"{name} (deleted {time.time_ns()})")
        client.delete_experiment(old.experiment_id)
    artifacts = (database.parent / "mlruns").as_uri() if database else None
    tags = {"mlflow.experimentKind": "custom_model_development"}  # or the UI opens on GenAI traces
    with suppress(MlflowException):  # another sweep was first
        client.create_experiment(name, artifacts, tags)
    experiment = client.get_experiment_by_name(name)
    if experiment is None:
        raise QtlError(f"The MLflow store does not let you create the experiment {name!r}.")
    return experiment
