"""A sweep's life: check every job, skip the finished ones, launch the rest, sum up."""

import shlex
import time
from collections.abc import Sequence
from contextlib import chdir, suppress
from pathlib import Path
from shutil import rmtree
from typing import Any

from hydra.core.utils import JobReturn, JobStatus
from hydra.types import HydraContext
from omegaconf import DictConfig

from qtl.errors import QtlError, require
from qtl.sweep.composer import Config
from qtl.sweep.job import Job
from qtl.sweep.job_configs import FolderNames
from qtl.sweep.journal import Entry, Journal, Plan
from qtl.sweep.launch import launch
from qtl.sweep.launchers import Launcher
from qtl.sweep.progress import Progress, say
from qtl.sweep.provenance import origin
from qtl.sweep.request import Request
from qtl.sweep.resume import Earlier, fetch_floats, record_from
from qtl.sweep.rows import Row, grid_labels, named, trial_label
from qtl.sweep.summary import figures, ranked, summary
from qtl.sweep.task import JobRunner, dev_score
from qtl.tracking.connection import check_server
from qtl.tracking.store import Store
from qtl.tracking.ui import directions
from qtl.tracking.views import save_view


class Sweep:
    """Hydra's task function. A single run calls it, and a sweeper reaches it through a plugin."""

    def __init__(self, name: str, request: Request, launcher: Launcher) -> None:
        """Checks the jobs and their data, and only then opens the store and touches a folder."""
        self.name, self.request, self.launcher = name, request, launcher
        self.rows: list[Row] = []
        self._started = time.time()
        self._numbers: dict[str, int] = {}  # by signature
        self._launchable: dict[tuple[str, ...], int] = {}  # a grid's, by their overrides
        self._refused: dict[str, str] = {}  # the trials that made no job, and why
        self._trials = 0
        self._folders = FolderNames(request.master, request.is_sweep)
        self._taken: dict[Path, Row] = {}
        self.folder, _ = self._folders.of(request.configs[0], 0)
        self._journal = Journal(self.folder / f".journal-{name}")
        self._task = JobRunner(self._journal, request.composer.config_dir, launcher.parent_pid)
        self._progress = Progress(self._journal, request.is_search)

        if request.is_search:
            _require_one_valid(request.configs)
            check_server()
        else:
            jobs = [Job(config) for config in request.configs]
            check_server()
            jobs = _distinct_by_seed(jobs)
            for job, label in zip(jobs, grid_labels(jobs), strict=True):
                self._launchable[tuple(job.config.overrides)] = self._add(job, label)
        self._store = Store.open()
        if cleared := self._store.mark_killed():
            say(f"Marked {_runs(cleared)} KILLED whose process had died.")
        self.folder.mkdir(parents=True, exist_ok=True)
        if not request.is_search:
            self._resume(range(len(self.rows)))
            to_do, skipped = len(self.to_do()), len(self.rows) - len(self.to_do())
            also = f"; {skipped} finished before, skipped (rerun=true forces them)" * bool(skipped)
            say(f"{_runs(to_do)} to do{also}.")

    def __call__(self, _config: DictConfig) -> float:
        """The single run, in this process."""
        (row,) = self.rows
        if not row.entry.has_ended:
            with chdir(self.request.master.hydra.runtime.cwd):  # whatever hydra.job.chdir is
                self._journal.write_plan(0, self._plan(row, self._floats(row)))
            with self._progress.following({0: row}):
                self._task.run(0)
        return dev_score(row.entry.metrics)

    def to_do(self) -> list[list[str]]:
        return [row.job.config.overrides for row in self.rows if not row.entry.has_ended]

    def launch(
        self, batch: Sequence[Sequence[str]], context: HydraContext, master: DictConfig
    ) -> list[JobReturn]:
        """Run a sweeper's batch. A job that has finished before returns its stored score."""
        found = self._add_trials(batch) if self.request.is_search else self._of_grid(batch)
        numbers = [number for number in found if isinstance(number, int)]
        waiting = {n: self.rows[n] for n in numbers if not self.rows[n].entry.has_ended}
        for rows in self._waves(waiting):
            for number, row in rows.items():
                self._journal.write_plan(number, self._plan(row, self._floats(row)))
            with self._progress.following(rows):
                jobs = {number: row.job for number, row in rows.items()}
                launch(jobs, self._task, self.launcher, context, master)
        entries = [self.rows[each].entry if isinstance(each, int) else each for each in found]
        return list(map(_Returned, batch, entries))

    @property
    def has_succeeded(self) -> bool:
        """A search may lose trials, and a grid no run."""
        statuses = {row.entry.status for row in self.rows}
        if self.request.is_search:
            statuses.discard("failed")
        return bool(statuses) and statuses <= {"finished", "skipped"}

    @property
    def has_only_failed(self) -> bool:
        statuses = {row.entry.status for row in self.rows}
        return statuses <= {"failed"} and bool(statuses or self._refused)

    def close(self) -> None:
        """Sum up, however the sweep has ended."""
        rmtree(self._journal.folder, ignore_errors=True)
        is_search, sweeper = self.request.is_search, self.request.master.hydra.sweeper
        rows = ranked(self.rows, str(sweeper.get("direction")).endswith("minimize"))
        say(f"\n{summary(rows, self._refused, is_search)}")
        if len({row.job.settings.seed for row in rows}) > 1 and not is_search:
            command = shlex.join(["python", "-m", "qtl.tables", "--sweep", self.name])
            say(f"For means over the seeds: {command}")
        say(f"Files: {self.folder}")
        is_one_data_set = len({row.job.params["data"] for row in rows}) == 1
        if len(rows) > 1 and rows[0].entry.has_result and is_one_data_set:
            say(f"Best on dev: {rows[0].folder}")
        with suppress(QtlError):  # runs that did not reach the store have been reported
            check_server()
            self._store.mark_killed(ended_sweep=self.name)
            if rows:
                say(directions(self._store.experiment_id, self._save_view(rows[0])))

    def _save_view(self, best: Row) -> str:
        dev, *others = list(figures(best, not self.request.is_search)) or [""]
        metrics = dict.fromkeys([dev, *others[:1], "cell_bytes"] if dev else [])
        params = [key for key in best.label if key in best.job.params] or ["model", "quant"]
        return save_view(self._store, self.name, self.request.title, params, list(metrics))

    def _add(self, job: Job, label: dict[str, str]) -> int:
        number = self._numbers[job.signature] = len(self.rows)
        row = Row(label, job, self._folders.of(job.config, number)[1], Entry("waiting"))
        other = self._taken.setdefault(row.folder, row)
        require(
            other is row,
            f"{other.name} and {row.name} would share the folder {row.folder}. "
            "Let hydra.sweep.subdir tell them apart, as '${hydra.job.num}' does.",
        )
        self.rows.append(row)
        return number

    def _of_grid(self, batch: Sequence[Sequence[str]]) -> list[int | Entry]:
        return [self._launchable[tuple(overrides)] for overrides in batch]

    def _add_trials(self, batch: Sequence[Sequence[str]]) -> list[int | Entry]:
        """The number of each trial's job, or the failure of one whose settings have no meaning."""
        first_new, found = len(self.rows), list[int | Entry]()
        self._trials += len(batch)
        for overrides in batch:
            label = trial_label(overrides, self.request.searched)
            try:
                job = Job(self.request.composer.config(overrides))
                number = self._numbers.get(job.signature)
            except QtlError as error:
                self._refused[named(label)] = str(error)
                say(f"FAILED {named(label)}: {error}")
                found.append(Entry("failed", error=str(error)))
            else:
                found.append(self._add(job, label) if number is None else number)
        self._resume(range(first_new, len(self.rows)))
        return found

    def _resume(self, numbers: range) -> None:
        """Skip those of the new rows that have finished before, and clear the others' folders."""
        rows = [self.rows[number] for number in numbers]
        for row in rows:
            for key, path in row.job.paths.items():
                require(
                    not isinstance(path, Path) or path.expanduser().resolve() not in self._taken,
                    f"{key}={path} is a folder that this command would replace. Name another.",
                )
        earlier = Earlier(self._store, rows)
        if on_disk := [(row, folder) for row in rows if (folder := earlier.only_on_disk(row))]:
            for row, folder in on_disk:
                record_from(folder, self._plan(row))
            say(f"Recorded {_runs(len(on_disk))} that MLflow lacked, from the saved files.")
            earlier = Earlier(self._store, rows)
        self._store.ask_again([run for row in rows if (run := earlier.settle(row))], self.name)

        to_do = {n: row for n, row in enumerate(self.rows) if row.entry.status != "skipped"}
        untried = self.request.master.hydra.sweeper.get("n_trials", 0) - self._trials
        self._progress.expect(to_do, len(to_do) + untried)

    def _waves(self, rows: dict[int, Row]) -> list[dict[int, Row]]:
        """Jobs that only quantize what another one trains wait for that one."""
        after = {n: row for n, row in rows.items() if row.job.settings.before_quantizing()}
        trainer = {row.job.training: n for n, row in rows.items() if n not in after}
        later = {
            number: row
            for number, row in after.items()
            if trainer.setdefault(row.job.training, number) != number and not self._floats(row)
        }
        return list(filter(None, [{n: row for n, row in rows.items() if n not in later}, later]))

    def _floats(self, row: Row) -> Path | None:
        with suppress(QtlError):  # without the store, the job trains its own
            return fetch_floats(self._store, row.job, self.name, self._journal.folder)
        return None

    def _plan(self, row: Row, floats: Path | None = None) -> Plan:
        job, composer = row.job, self.request.composer
        tags = {
            "sweep": self.name,
            "sweeps": self.name,
            "signature": job.signature,
            "training": job.training,
            "code": job.code_digest,
            "data_digest": job.settings.dataset().digest,
            "inputs": job.inputs,
            "changed": " ".join(job.changes(composer)),
            "device": job.settings.device,
            "threads": str(job.settings.threads),
            "folder": str(row.folder),
        }
        return Plan(
            config=job.config,
            folder=str(row.folder),
            name=job.name(row.label, composer),
            params=job.params,
            tags=tags,
            provenance=origin(job.overrides(composer), composer.config_dir),
            code=job.code,
            time=self._started,
            trained=str(floats) if floats else None,
        )


class _Returned(JobReturn):
    """Without the line that Hydra prints for a failure, which the sweep has already told."""

    def __init__(self, overrides: Sequence[str], entry: Entry) -> None:
        status = JobStatus.COMPLETED if entry.has_result else JobStatus.FAILED
        super().__init__(overrides=overrides, status=status)
        self._entry = entry

    @property  # type: ignore[misc]
    def return_value(self) -> Any:
        require(self._entry.has_result, self._entry.error)
        return dev_score(self._entry.metrics)


def _require_one_valid(probes: Sequence[Config]) -> None:
    """A search needs some point of its space to have a meaning. Loads that one's data."""
    errors = []
    for config in probes:
        try:
            if Job(config).signature:
                return
        except QtlError as error:
            errors.append(error)
    raise errors[0]


def _distinct_by_seed(jobs: Sequence[Job]) -> list[Job]:
    """Each signature once, and seed by seed, so that whole tables exist early. Loads the data."""
    distinct: dict[str, Job] = {}
    for job in jobs:
        distinct.setdefault(job.signature, job)
    seeds = {seed: at for at, seed in enumerate(dict.fromkeys(job.settings.seed for job in jobs))}
    return sorted(distinct.values(), key=lambda job: seeds[job.settings.seed])


def _runs(count: int) -> str:
    return f"{count} run{'s' * (count != 1)}"
