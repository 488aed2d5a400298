"""A sweep's life: check every job, skip the finished ones, launch the rest, sum up."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from shutil import rmtree

from omegaconf import DictConfig

from qtl.data.demo import Demo
from qtl.errors import QtlError
from qtl.sweep.composer import Composer, Config
from qtl.sweep.job import Job
from qtl.sweep.journal import Entry, Journal
from qtl.sweep.launch import fit_to_cores, launch
from qtl.sweep.places import place_of
from qtl.sweep.progress import FIGURES, Progress, say
from qtl.tracking.store import Store, check_server
from qtl.tracking.ui import directions


def run_sweep(
    name: str, planned: Sequence[tuple[list[str], Config]], master: DictConfig, composer: Composer
) -> bool:
    """Whether every run has finished. An interruption is passed on after the summary."""
    checked = [(overrides, Job(config)) for overrides, config in planned]
    place = place_of(master.hydra.launcher)
    check_server()
    all_overrides, jobs = zip(*_distinct_by_seed(checked), strict=True)

    store = Store.open()
    if cleared := store.mark_killed():
        say(f"Marked {_runs(cleared)} KILLED whose process had died.")
    skipped = _finished_before(jobs, store, name)
    to_do = {n: overrides for n, overrides in enumerate(all_overrides) if n not in skipped}
    also = f"; {len(skipped)} finished before, skipped (rerun=true forces them)" if skipped else ""
    say(f"{_runs(len(to_do))} to do{also}.")

    folder = Path(master.hydra.sweep.dir)
    journal = Journal(folder / f".journal-{name}")
    progress = Progress(jobs, skipped, journal)
    store.save_view(name, progress.columns, list(FIGURES))
    if to_do:
        _prepare(folder, journal)
        fit_to_cores(master.hydra.launcher, len(to_do), max(job.settings.threads for job in jobs))
    try:
        if to_do:
            with progress.shown():
                launch(to_do, name, master, composer, journal, place)
            rmtree(journal.folder)
    finally:
        say(f"\n{progress.summary()}")
        if len({job.settings.seed for job in jobs}) > 1:
            say(f"For means over the seeds: {_tables_command(jobs, progress.columns)}")
        if any(isinstance(job.settings.data, Demo) for job in jobs):
            say("The demo data is synthetic: its figures say nothing about real text.")
        if files := (str(folder) if to_do else len(jobs) == 1 and progress.entries[0].folder):
            say(f"Files: {files}")
        say(directions(store.experiment_id, name))
        store.mark_killed(ended_sweep=name)
    return all(entry.status in ("finished", "skipped") for entry in progress.entries)


def _distinct_by_seed(checked: Sequence[tuple[list[str], Job]]) -> list[tuple[list[str], Job]]:
    """Each signature once, and seed by seed, so that whole tables exist early. Loads the data."""
    distinct: dict[str, tuple[list[str], Job]] = {}
    for overrides, job in checked:
        distinct.setdefault(job.signature, (overrides, job))
    seeds = list(dict.fromkeys(job.settings.seed for _, job in checked))
    return sorted(distinct.values(), key=lambda pair: seeds.index(pair[1].settings.seed))


def _finished_before(jobs: Sequence[Job], store: Store, sweep: str) -> dict[int, Entry]:
    finished, skipped = store.finished(), {}
    for number, job in enumerate(jobs):
        if not job.rerun and (run := finished.get(job.signature)):
            store.adopt(run, sweep)
            folder = run.data.tags.get("folder", "")
            skipped[number] = Entry("skipped", metrics=run.data.metrics, folder=folder)
    return skipped


def _prepare(folder: Path, journal: Journal) -> None:
    try:
        journal.folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise QtlError(f"Cannot write the output folder {folder}: {error.strerror}.") from error


def _tables_command(jobs: Sequence[Job], columns: Sequence[str]) -> str:
    by = [name for name in columns if name != "seed" and any(name in job.params for job in jobs)]
    data = [] if "data" in by else ["--data", jobs[0].params["data"]]
    return shlex.join(["python", "-m", "qtl.tables", *data, "--by", ",".join(by)])


def _runs(count: int) -> str:
    return f"{count} run{'s' * (count != 1)}"
