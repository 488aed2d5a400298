"""What Hydra's launchers leave undone, on this machine and on Slurm."""

import logging
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from getpass import getuser
from shutil import which

from omegaconf import DictConfig
from submitit.core.logger import get_logger

from qtl.errors import require
from qtl.tracking.address import database_file, store_uri


class Place(ABC):
    """Where a launcher's jobs run."""

    outlives_command: bool

    @abstractmethod
    def run(self, launch: Callable[[], object]) -> None:
        """Returns, or raises, only when none of the launched jobs is left."""

    @abstractmethod
    def retries(self, interrupted: list[int]) -> list[list[int]]:
        """The batches in which to try again the jobs whose process died."""


class Here(Place):
    """In this process or in its children, which end with it."""

    outlives_command = False

    def run(self, launch: Callable[[], object]) -> None:
        launch()

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        # A dying worker takes the pool with it. Alone, each job shows whether it is to blame.
        return [[number] for number in interrupted]


class Slurm(Place):
    """In a job array, which Slurm knows by its name."""

    outlives_command = True
    POLL_SECONDS = 5

    def __init__(self, name: str) -> None:
        require(which("sbatch"), "hydra/launcher=submitit_slurm needs Slurm: sbatch is not found.")
        require(
            not database_file(store_uri()),
            "A cluster's jobs cannot share a SQLite file safely. Start `mlflow server` where they "
            "can reach it, and set MLFLOW_TRACKING_URI to its address.",
        )
        self._ours = [f"--name={name}", f"--user={getuser()}"]

    def run(self, launch: Callable[[], object]) -> None:
        """Goes by the queue, not by submitit, which gives up at the first dead job while the others
        go on, and waits for it for ever on a cluster without accounting."""
        get_logger().setLevel(logging.ERROR)
        launched, was_queued = _in_background(launch), False
        try:
            while True:
                time.sleep(self.POLL_SECONDS)
                gave_up = launched.done()
                queue = self._call("squeue", "--noheader")
                if queue.stdout:
                    was_queued = True
                elif queue.returncode == 0 if was_queued else gave_up:  # silence is not an end
                    break
        except KeyboardInterrupt:
            self._call("scancel", "--state=PENDING")
            self._call("scancel", "--full", "--signal=KILL")  # submitit ignores SIGTERM
            self._call("scancel")
            raise
        if launched.done():
            launched.result()

    def retries(self, interrupted: list[int]) -> list[list[int]]:
        return [interrupted]

    def _call(self, *command: str) -> subprocess.CompletedProcess[bytes]:
        return subprocess.run([*command, *self._ours], capture_output=True, check=False)


def place_of(launcher: DictConfig) -> Place:
    if launcher._target_.endswith(".SlurmLauncher"):
        return Slurm(launcher.name)
    return Here()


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
