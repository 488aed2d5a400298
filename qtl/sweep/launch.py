"""Hands jobs to Hydra's launcher, and sees to those whose process dies."""

import os
from collections import deque
from collections.abc import Mapping, Sequence
from functools import partial
from textwrap import shorten

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count
from omegaconf import DictConfig

from qtl.sweep.composer import Composer
from qtl.sweep.journal import Entry, Journal
from qtl.sweep.places import Place
from qtl.sweep.task import JOB_NUMBER, Task


def fit_to_cores(launcher: DictConfig, jobs: int, threads: int) -> None:
    """Unless told how many, joblib gets as many workers as there are cores for their threads."""
    if launcher.get("n_jobs") == -1:
        launcher.n_jobs = max(1, min(jobs, cpu_count() // threads))


def launch(
    jobs: Mapping[int, Sequence[str]],
    sweep: str,
    master: DictConfig,
    composer: Composer,
    journal: Journal,
    place: Place,
) -> None:
    """Runs every job until the journal holds its end. One whose process dies gets a second try."""
    tether = None if place.outlives_command else os.getpid()
    task = Task(sweep, journal, composer.config_dir, tuple(composer.hydra_overrides), tether)
    callbacks = Callbacks(master)
    context = HydraContext(composer.loader, callbacks)
    launcher = Plugins.instance().instantiate_launcher(context, task, master)
    callbacks.on_multirun_start(config=master, config_name="config")
    batches, retried = deque([list(jobs)]), set[int]()
    while batches:
        batch = batches.popleft()
        overrides = [[*jobs[n], f"+hydra.job.env_set.{JOB_NUMBER}={n}"] for n in batch]
        for number in batch:
            journal.write(number, Entry("waiting"))
        cause = f"Logs, if any, are under {master.hydra.sweep.dir}."
        try:
            place.run(partial(launcher.launch, overrides, initial_job_idx=batch[0]))
        except Exception as error:
            cause = f"{type(error).__name__}: {shorten(str(error), 400)}"
        waiting = [n for n in batch if journal.status(n) == "waiting"]
        interrupted = [n for n in batch if journal.status(n) == "running"]
        if interrupted:
            for number in retried.intersection(interrupted):
                journal.write(number, Entry("failed", error=f"Its process died twice. {cause}"))
            again = place.retries([n for n in interrupted if n not in retried])
            batches.extend(filter(None, [*again, waiting]))
            retried.update(interrupted)
        else:
            for number in waiting:
                journal.write(number, Entry("failed", error=f"It never started. {cause}"))
    callbacks.on_multirun_end(config=master, config_name="config")
