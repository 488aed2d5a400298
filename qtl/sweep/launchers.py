"""What Hydra's launchers leave undone, on this machine and on Slurm."""

import logging
import os
import subprocess
import threading
import time
import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from getpass import getuser
from pathlib import Path
from shutil import which
from typing import TYPE_CHECKING

import psutil
from omegaconf import DictConfig

from qtl.errors import require
from qtl.sweep.startup import start_fork_server
from qtl.tracking.address import database_file, store_uri

if TYPE_CHECKING:
    from qtl.training.settings import Settings

CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


class Launcher:
    """Runs jobs in this process or in its children, which end with it."""

    def __init__(self, config: DictConfig) -> None:
        self.target: str = config._target_
        self.parent_pid: int | None = os.getpid()

    def start(self) -> None:
        """Called when several jobs are to be expected, before they are checked."""

    def fit(self, config: DictConfig, jobs: Sequence["Settings"]) -> None:
        """Fill in what the user left open in `hydra.launcher`."""

    def run(self, launch: Callable[[], object]) -> None:
        """Returns, or raises, only when none of the launched jobs is left."""
        launch()

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        """The batches in which to try again the jobs whose process died."""
        # A dying worker takes the pool with it. Alone, each job shows whether it is to blame.
        return [[number] for number in interrupted]


class Joblib(Launcher):
    def __init__(self, config: DictConfig) -> None:
        super().__init__(config)
        self._asked: int = config.n_jobs
        self._workers = 1

    def start(self) -> None:
        if self._asked != 1 and os.cpu_count() != 1:
            start_fork_server()

    def fit(self, config: DictConfig, jobs: Sequence["Settings"]) -> None:
        """As many workers as the cores and the memory hold, and never fewer than before."""
        from joblib import cpu_count

        if self._asked == -1:
            by_cores = cpu_count() // max(job.threads for job in jobs)
            # This process has the libraries and every data set, and a worker shares the former.
            by_memory = free_memory() // psutil.Process().memory_info().rss
            config.n_jobs = self._workers = max(self._workers, min(len(jobs), by_cores, by_memory))
        if config.batch_size == "auto":
            config.batch_size = "1"

    def run(self, launch: Callable[[], object]) -> None:
        with warnings.catch_warnings():
            # Between jobs, joblib replaces a worker that has grown, as by loading another data set.
            warnings.filterwarnings("ignore", "A worker stopped while some jobs")
            launch()


class Slurm(Launcher):
    """In a job array, which has the sweep's name in its comment."""

    POLL_SECONDS = 5
    GPU_FIELDS = ("gres", "gpus_per_node", "gpus_per_task")

    def __init__(self, config: DictConfig, sweep: str) -> None:
        require(which("sbatch"), "hydra/launcher=submitit_slurm needs Slurm: sbatch is not found.")
        require(
            not database_file(store_uri()),
            "A cluster's jobs cannot share a SQLite file safely. Start `mlflow server` where they "
            "can reach it, and set MLFLOW_TRACKING_URI to its address.",
        )
        super().__init__(config)
        self.parent_pid, self._sweep = None, sweep

    def fit(self, config: DictConfig, jobs: Sequence["Settings"]) -> None:
        if self._sweep not in (config.comment or ""):
            config.comment = f"{config.comment or ''} {self._sweep}".strip()
        if config.cpus_per_task is None:
            config.cpus_per_task = max(job.threads for job in jobs)
        asks_for_gpus = any(config[field] is not None for field in self.GPU_FIELDS) or any(
            key.startswith(("gres", "gpus")) for key in config.additional_parameters
        )
        if not asks_for_gpus and any(job.device != "cpu" for job in jobs):
            config.gres = "gpu:1"

    def run(self, launch: Callable[[], object]) -> None:
        """Goes by the queue, not by submitit, which gives up at the first dead job while the others
        go on, and waits for it for ever on a cluster without accounting."""
        from submitit.core.logger import get_logger

        get_logger().setLevel(logging.ERROR)
        launched, was_queued = _in_background(launch), False
        try:
            while True:
                time.sleep(self.POLL_SECONDS)
                gave_up = launched.done()
                arrays = self._arrays()
                if arrays:
                    was_queued = True
                elif arrays is not None if was_queued else gave_up:  # silence is not an end
                    break
        except KeyboardInterrupt:
            if arrays := self._arrays():
                _call("scancel", "--state=PENDING", *arrays)
                _call("scancel", "--full", "--signal=KILL", *arrays)  # submitit ignores SIGTERM
                _call("scancel", *arrays)
            raise
        if launched.done():
            launched.result()

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        return [interrupted]

    def _arrays(self) -> set[str] | None:
        """The ids of this sweep's arrays in the queue, or None if Slurm does not answer."""
        queue = _call("squeue", "--noheader", f"--user={getuser()}", "--format=%F %k")
        ours = {line.split()[0] for line in queue.stdout.splitlines() if self._sweep in line}
        return None if queue.returncode else ours


def launcher_of(config: DictConfig, sweep: str) -> Launcher:
    if config._target_.endswith(".SlurmLauncher"):
        return Slurm(config, sweep)
    return Joblib(config) if config._target_.endswith(".JoblibLauncher") else Launcher(config)


def free_memory() -> int:
    """In bytes: the machine's, or what a container's limit leaves beside this process."""
    limits = [file.read_text().strip() for file in map(Path, CGROUP_LIMITS) if file.exists()]
    own = psutil.Process().memory_info().rss
    within = [int(limit) - own for limit in limits if limit.isdigit()]
    return min([psutil.virtual_memory().available, *within])


def _call(*command: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)


def _in_background(function: Callable[[], object]) -> Future[object]:
    """On a daemon thread: an executor's thread would keep the command from exiting."""
    future = Future[object]()

    def call() -> None:
        try:
            future.set_result(function())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=call, daemon=True).start()
    return future
