"""qtl's experiment in an MLflow store."""

import time
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Experiment, Metric, RunTag, ViewType
from mlflow.exceptions import MlflowException

from qtl.tracking import database
from qtl.tracking.address import database_file, experiment_name, store_uri
from qtl.tracking.connection import connect, explained, store_exists
from qtl.tracking.liveness import is_abandoned
from qtl.tracking.runs import StoredRun, read_runs

SWEEPS_KEPT = 50  # in a run's `sweeps` tag, which has a limited length
PAGE = 1000
RUNS_PER_QUERY = 8  # reading this many runs takes about as long as one search


@dataclass(frozen=True)
class Store:
    """Every method raises `QtlError` if the store cannot be used."""

    client: MlflowClient
    experiment_id: str

    @staticmethod
    @explained()
    def open() -> "Store":
        """The store and its experiment, created if need be."""
        client, name, file = connect(), experiment_name(), database_file(store_uri())
        experiment = client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage == "deleted":
            with database.lock(file) if file else nullcontext():
                experiment = _create_experiment(client, name, file)
        return Store(client, experiment.experiment_id)

    @staticmethod
    @explained()
    def existing() -> "Store | None":
        if not store_exists():
            return None
        client = connect()
        experiment = client.get_experiment_by_name(experiment_name())
        return Store(client, experiment.experiment_id) if experiment else None

    def search(
        self, where: str = "", view: int = ViewType.ACTIVE_ONLY, page_size: int = PAGE
    ) -> Iterator[StoredRun]:
        """The runs that meet an MLflow filter, newest first, from every page."""
        token = None
        while True:
            with explained():
                page = self.client.search_runs(
                    [self.experiment_id], where, view, min(page_size, PAGE), page_token=token
                )
            yield from (StoredRun.of(run) for run in page if "signature" in run.data.tags)
            if not (token := page.token):
                return

    @explained()
    def runs(self) -> list[StoredRun]:
        """Every run, newest first, failed and deleted ones too."""
        if file := database_file(store_uri()):
            return read_runs(file, self.experiment_id, None)
        return list(self.search(view=ViewType.ALL))

    @explained()
    def finished(self, signatures: Collection[str]) -> dict[str, StoredRun]:
        """The newest finished run of each of these signatures that has one."""
        if file := database_file(store_uri()):
            runs = reversed(read_runs(file, self.experiment_id, set(signatures)))
            return {
                r.tags["signature"]: r for r in runs if r.status == "FINISHED" and not r.deleted
            }
        return self._search_finished(set(signatures))

    def _search_finished(self, missing: set[str]) -> dict[str, StoredRun]:
        """MLflow cannot search for a list of tags. So this reads the newest runs for as long as a
        search for each signature would take, and only then searches for those still missing."""
        done, found = "attributes.status = 'FINISHED'", {}
        budget = RUNS_PER_QUERY * len(missing)
        for read, run in enumerate(self.search(done, page_size=budget + 1), start=1):
            if (signature := run.tags["signature"]) in missing:
                missing.remove(signature)
                found[signature] = run
            if not missing or read > budget:
                break
        else:
            return found
        for signature in missing:
            alike = self.search(f"{done} AND tags.signature = '{signature}'", page_size=1)
            if newest := next(alike, None):
                found[signature] = newest
        return found

    @explained()
    def has_files(self, run: StoredRun) -> bool:
        """Whether all the files of the run are still in the store."""
        return set(run.files) <= {file.path for file in self.client.list_artifacts(run.run_id)}

    @explained()
    def fetch(self, run_id: str, folder: Path) -> bool:
        """Put the files of a finished run into `folder`. If any is gone, put none."""
        run = StoredRun.of(self.client.get_run(run_id))
        if not self.has_files(run):
            return False
        for name in run.files:
            self.client.download_artifacts(run_id, name, str(folder))
        return True

    @explained()
    def ask_again(self, runs: Iterable[StoredRun], sweep: str) -> None:
        """List earlier runs among those of a sweep that skipped them. Tables now prefer them."""
        now = RunTag("last_asked", str(int(time.time() * 1000)))
        for run in runs:
            others = [name for name in run.tags.get("sweeps", "").split() if name != sweep]
            tags = [RunTag("sweeps", " ".join([*others, sweep][-SWEEPS_KEPT:])), now]
            self.client.log_batch(run.run_id, tags=tags)

    @explained()
    def add_metrics(self, run_id: str, metrics: Mapping[str, float]) -> None:
        """Give a finished run scores that were measured later."""
        now = int(time.time() * 1000)
        self.client.log_batch(run_id, [Metric(key, x, now, 0) for key, x in metrics.items()])

    @explained()
    def mark_killed(self, ended_sweep: str | None = None) -> int:
        """End the runs that claim to be running, but whose process or sweep is gone."""
        dead = [
            run
            for run in self.search("attributes.status = 'RUNNING'")
            if run.tags.get("sweep", "") == ended_sweep or is_abandoned(run)
        ]
        for run in dead:
            # It may have finished since the search.
            if self.client.get_run(run.run_id).info.status == "RUNNING":
                self.client.set_terminated(run.run_id, "KILLED")
        return len(dead)


def _create_experiment(client: MlflowClient, name: str, file: Path | None) -> Experiment:
    old = client.get_experiment_by_name(name)
    if old and old.lifecycle_stage == "deleted":
        # It holds on to its name, and only a live experiment can be renamed.
        client.restore_experiment(old.experiment_id)
        client.rename_experiment(old.experiment_id, f"{name} (deleted {time.time_ns()})")
        client.delete_experiment(old.experiment_id)
    artifacts = database.artifacts_folder(file).as_uri() if file else None
    try:
        return client.get_experiment(
            client.create_experiment(name, artifacts, dict([database.KIND]))
        )
    except MlflowException:
        if experiment := client.get_experiment_by_name(name):  # another sweep was first
            return experiment
        raise
