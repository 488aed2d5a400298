"""Which jobs have finished before, and making every job's folder ready."""

from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path

from qtl.sweep import folders
from qtl.sweep.job import Job
from qtl.sweep.journal import Entry, Plan
from qtl.sweep.rows import Row
from qtl.tracking.recording import record
from qtl.tracking.runs import StoredRun
from qtl.tracking.store import Store


class Earlier:
    """The store's finished runs, as far as these rows and their folders concern them."""

    def __init__(self, store: Store, rows: Sequence[Row]) -> None:
        self._store = store
        occupants = filter(None, (folders.read_manifest(row.folder) for row in rows))
        signatures = {row.job.signature for row in rows} | {each.signature for each in occupants}
        self._runs = store.finished(signatures)
        self.run = cache(self._run)

    def _run(self, signature: str) -> StoredRun | None:
        """One whose files are gone does not count."""
        run = self._runs.get(signature)
        return run if run and self._store.has_files(run) else None

    def only_on_disk(self, row: Row) -> Path | None:
        """The folder of the row's run, if that is whole but the store lacks it."""
        signature = row.job.signature
        if row.job.rerun or self.run(signature):
            return None
        places = filter(None, (row.folder, folders.unrecorded_folder(signature)))
        return next((folder for folder in places if folders.whole_run(folder, signature)), None)

    def settle(self, row: Row) -> StoredRun | None:
        """Leave the row's folder with its finished run in it, or else with no run at all."""
        signature = row.job.signature
        run = None if row.job.rerun else self.run(signature)
        if not (run and folders.whole_run(row.folder, signature)):
            folders.clear(row.folder, lambda signature: self.run(signature) is not None)
            if run:
                fetch = partial(self._store.fetch, run.run_id)
                folders.restore(row.folder, signature, Path(run.tags["folder"]), fetch)
        if run:
            row.entry = Entry("skipped", metrics=run.metrics)
        return run


def record_from(folder: Path, plan: Plan) -> None:
    """Log the whole run in a folder, with no training."""
    saved = folders.read_manifest(folder)
    assert saved is not None
    tags = plan.tags | saved.provenance | {"folder": str(folder)}
    with record(plan.name, plan.params, tags) as run:
        for epoch, curves in enumerate(saved.curves, start=1):
            run.metrics(curves, epoch)
        run.finish(folder, saved.metrics, saved.names)
    folders.forget_unrecorded(saved.signature)


def fetch_floats(store: Store, job: Job, sweep: str, into: Path) -> Path | None:
    """The files of a finished run that did all the training of a job which quantizes afterwards."""
    if job.settings.before_quantizing() is None:
        return None
    where = f"attributes.status = 'FINISHED' AND tags.training = '{job.training}'"
    where += f" AND tags.sweep = '{sweep}'" * job.rerun
    for run in store.search(where, page_size=5):
        folder = into / run.run_id
        folder.mkdir(parents=True, exist_ok=True)
        if folders.whole_run(folder, run.tags["signature"]) or store.fetch(run.run_id, folder):
            return folder
    return None
