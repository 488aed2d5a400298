"""Hands jobs to Hydra's launcher, and sees to those whose process dies."""

import os
import subprocess
import time
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from getpass import getuser
from shutil import which

from hydra._internal.callbacks import Callbacks
from hydra.core.plugins import Plugins
from hydra.types import HydraContext
from joblib import cpu_count
from omegaconf import DictConfig

from qtl.errors import require
from qtl.sweep.composer import Composer
from qtl.sweep.journal import Entry, Journal
from qtl.sweep.task import JOB_NUMBER, Task


class Here:
    """Jobs run in this process or in its children, which end with it."""

    sweep_pid: int | None = os.getpid()

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        """A dying worker takes the pool with it. Alone, each job shows whether it is to blame."""
        return [[number] for number in interrupted]

    def wait(self) -> None: ...

    def cancel(self) -> None: ...


@dataclass(frozen=True)
class Slurm:
    """Jobs run as an array, which is known to Slurm by its name."""

    name: str
    sweep_pid = None

    def __post_init__(self) -> None:
        require(which("sbatch"), "hydra/launcher=submitit_slurm needs Slurm: sbatch is not found.")

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        return [interrupted]

    def wait(self) -> None:
        """The launcher gives up at the first dead job, while the others go on."""
        while self._ask("squeue", "--noheader"):
            time.sleep(5)

    def cancel(self) -> None:
        self._ask("scancel")  # the queued ones
        self._ask("scancel", "--full", "--signal=KILL")  # submitit ignores SIGTERM

    def _ask(self, *command: str) -> bytes:
        ours = [f"--name={self.name}", f"--user={getuser()}"]
        return subprocess.run([*command, *ours], capture_output=True, check=False).stdout


def place_of(launcher: DictConfig) -> Here | Slurm:
    return Slurm(launcher.name) if launcher._target_.endswith(".SlurmLauncher") else Here()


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
    place: Here | Slurm,
) -> None:
    """Runs every job until the journal holds its end. One whose process dies gets a second try."""
    task = Task(
        sweep, journal, composer.config_dir, tuple(composer.hydra_overrides), place.sweep_pid
    )
    callbacks = Callbacks(master)
    context = HydraContext(composer.loader, callbacks)
    launcher = Plugins.instance().instantiate_launcher(context, task, master)
    callbacks.on_multirun_start(config=master, config_name="config")
    batches, retried = deque([list(jobs)]), set[int]()
    while batches:
        batch = batches.popleft()
        overrides = [[*jobs[n], f"+hydra.job.env_set.{JOB_NUMBER}={n}"] for n in batch]
        try:
            launcher.launch(overrides, initial_job_idx=batch[0])
        except Exception as error:
            place.wait()
            cause = f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
            last = {n: (journal.read(n) or [Entry("waiting")])[-1].status for n in batch}
            waiting = [n for n in batch if last[n] == "waiting"]
            interrupted = [n for n in batch if last[n] == "running"]
            for number in retried.intersection(interrupted) if interrupted else waiting:
                journal.write(number, Entry("failed", error=f"Its process died. {cause}"))
            if interrupted:
                again = place.retries([n for n in interrupted if n not in retried])
                batches.extend(filter(None, [*again, waiting]))
                retried.update(interrupted)
    callbacks.on_multirun_end(config=master, config_name="config")
