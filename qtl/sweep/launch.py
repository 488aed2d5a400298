"""Hands jobs to Hydra's launcher, and sees to those whose process dies."""

from collections import deque
from collections.abc import Mapping
from functools import partial
from textwrap import shorten

from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from omegaconf import DictConfig

from qtl.sweep.job import Job
from qtl.sweep.job_configs import PlannedLoader
from qtl.sweep.journal import Entry
from qtl.sweep.launchers import Launcher
from qtl.sweep.task import JobRunner, is_full_disk


def launch(
    jobs: Mapping[int, Job],
    task: JobRunner,
    launcher: Launcher,
    context: HydraContext,
    master: DictConfig,
) -> None:
    """Runs every job until the journal holds its end. One whose process dies gets a second try."""
    journal = task.journal
    launcher.fit(master.hydra.launcher, [job.settings for job in jobs.values()])
    planned = HydraContext(PlannedLoader(journal, context.config_loader), context.callbacks)
    plugin = Plugins.instance().instantiate_launcher(planned, task, master)
    batches, retried = deque([list(jobs)]), set[int]()
    while batches:
        batch = batches.popleft()
        overrides = [PlannedLoader.overrides(jobs[number].config, number) for number in batch]
        for number in batch:
            journal.write(number, Entry("waiting"))
        cause = f"Logs, if any, are under {master.hydra.sweep.dir}."
        try:
            launcher.run(partial(plugin.launch, overrides, initial_job_idx=batch[0]))
        except Exception as error:
            if is_full_disk(error):
                raise
            cause = f"{type(error).__name__}: {shorten(str(error), 400)}"
        waiting = [n for n in batch if journal.status(n) == "waiting"]
        interrupted = [n for n in batch if journal.status(n) == "running"]
        if interrupted:
            for number in retried.intersection(interrupted):
                journal.write(number, Entry("failed", error=f"Its process died twice. {cause}"))
            again = launcher.retries([n for n in interrupted if n not in retried])
            batches.extend(filter(None, [*again, waiting]))
            retried.update(interrupted)
        else:
            for number in waiting:
                journal.write(number, Entry("failed", error=f"It never started. {cause}"))
