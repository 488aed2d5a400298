"""The function that a Hydra launcher calls for each job, in whichever process."""

import errno
import logging
import os
import signal
import sys
import threading
import time
import traceback
from collections.abc import Iterable
from contextlib import chdir
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import psutil
import yaml
from omegaconf import DictConfig

import qtl
from qtl.errors import QtlError, require
from qtl.sweep.journal import JOB_NUMBER, Entry, Journal, Plan
from qtl.sweep.provenance import versions
from qtl.sweep.startup import load_libraries
from qtl.tracking.metrics import BEST_DEV, chosen_metric

if TYPE_CHECKING:
    from qtl.sweep.job import Job

log = logging.getLogger(__name__)


class DiskIsFull(BaseException):
    """Ends the sweep: Hydra would take an `Exception` for one job's failure, and go on."""


@dataclass(frozen=True)
class JobRunner:
    journal: Journal
    config_dir: Path | None
    parent_pid: int | None  # None where jobs may outlive the command, as on a cluster

    def __call__(self, _config: DictConfig) -> float:
        return self.run(int(os.environ[JOB_NUMBER]))

    def run(self, number: int) -> float:
        """The dev score that chose the run's epoch. A failure is raised, for Hydra's callbacks."""
        if self.parent_pid not in (None, os.getpid()):
            _end_with(self.parent_pid)
        if self.config_dir and str(self.config_dir) not in sys.path:
            sys.path.append(str(self.config_dir))
        logging.raiseExceptions = False  # or a full disk prints a traceback for each line of log
        plan = self.journal.plan(number)
        self.journal.write(number, Entry("running"))
        try:
            with chdir(plan.provenance["working_directory"]):  # whatever hydra.job.chdir is
                entry = self._train(number, plan)
        except Exception as error:
            if self.parent_pid and is_full_disk(error):
                raise DiskIsFull(plan.folder) from error
            log.info("The run failed.\n%s", traceback.format_exc())
            cause = str(error)
            if not isinstance(error, QtlError):
                cause = f"{type(error).__name__}: {cause} (traceback in {plan.folder}/run.log)"
            self.journal.write(number, Entry("failed", error=cause))
            raise QtlError(cause) from error  # which, unlike some, can be sent to the sweep
        self.journal.write(number, entry)
        return dev_score(entry.metrics)

    def _train(self, number: int, plan: Plan) -> Entry:
        load_libraries()  # only now that a new worker is tied to its sweep
        from qtl.sweep.folders import Manifest, add_files, note_unrecorded
        from qtl.sweep.job import Job
        from qtl.tracking.recording import Unrecorded, record

        folder = Path(plan.folder)
        manifest = Manifest(plan.tags["signature"], plan.provenance | versions())
        manifest = add_files(folder, manifest, partial(_save_config, plan.config.values))
        try:
            with record(plan.name, plan.params, plan.tags | manifest.provenance) as run:
                run.file(folder / "config.yaml")
                job = Job(plan.config)
                _check_unchanged(job, plan)

                def on_epoch(epoch: int, curves: dict[str, float]) -> None:
                    log.info("Epoch %d: %s", epoch, curves)
                    run.metrics(curves, epoch)
                    self.journal.write(number, Entry("running", epoch, curves))

                result = qtl.train(job.settings, on_epoch, plan.trained)
                manifest = replace(manifest, metrics=result.metrics, curves=result.curves)
                manifest = add_files(folder, manifest, result.save)
                run.finish(folder, result.metrics, manifest.names)
        except Unrecorded as error:
            note_unrecorded(manifest.signature, folder)
            return Entry("unrecorded", metrics=manifest.metrics, error=str(error))
        return Entry("finished", metrics=manifest.metrics)


def dev_score(metrics: dict[str, float]) -> float:
    return float(metrics[BEST_DEV + chosen_metric(metrics)])


def is_full_disk(error: BaseException | None) -> bool:
    """Whether that is the error, or what led to it."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    return error is not None and is_full_disk(error.__context__)


def _save_config(values: dict[str, Any], folder: Path) -> None:
    text = yaml.safe_dump(values, sort_keys=False, allow_unicode=True)
    (folder / "config.yaml").write_text(text, encoding="utf-8")


def _check_unchanged(job: "Job", plan: Plan) -> None:
    edited = [file for file in plan.code | job.code if plan.code.get(file) != job.code.get(file)]
    if job.inputs != plan.tags["inputs"]:
        edited += _edited_since(plan.time, job.paths.values()) or ["its data"]
    require(
        not edited,
        f"{', '.join(edited)} changed after the sweep was planned. Repeat the command to run "
        "with the change.",
    )


def _edited_since(moment: float, values: Iterable[Any]) -> list[str]:
    listed = (value if isinstance(value, tuple | list) else [value] for value in values if value)
    paths = [Path(path).expanduser() for paths in listed for path in paths]
    return [str(path) for path in paths if path.exists() and path.stat().st_ctime > moment]


@cache
def _end_with(parent_pid: int) -> None:
    """Leave Ctrl-C to the sweep, and end this worker if the sweep is killed."""

    def watch() -> None:
        while parent_pid in [parent.pid for parent in psutil.Process().parents()]:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
