"""The function that a Hydra launcher calls for each job, in whichever process."""

import logging
import os
import signal
import threading
import time
import traceback
from contextlib import chdir
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

import qtl
from qtl.errors import QtlError
from qtl.sweep.composer import Composer, Config
from qtl.sweep.journal import Entry, Journal
from qtl.sweep.startup import load_libraries

log = logging.getLogger(__name__)

JOB_NUMBER = "QTL_JOB"  # in hydra.job.env_set


@dataclass(frozen=True)
class Task:
    sweep: str
    journal: Journal
    config_dir: Path | None
    hydra_overrides: tuple[str, ...]
    sweep_pid: int | None  # None where jobs may outlive the command, as on a cluster

    def __call__(self, config: DictConfig) -> None:
        if self.sweep_pid not in (None, os.getpid()):
            _serve(self.sweep_pid)
        hydra = HydraConfig.get()
        number, folder = int(hydra.job.env_set[JOB_NUMBER]), Path(hydra.runtime.output_dir)
        self.journal.write(number, Entry("running"))
        try:
            with chdir(hydra.runtime.cwd):  # where relative paths start, whatever hydra.job.chdir
                metrics = self._train(Config.of(config, hydra.runtime.choices), number, folder)
        except Exception as error:
            log.info("The run failed.\n%s", traceback.format_exc())
            cause = str(error)
            if not isinstance(error, QtlError):
                cause = f"{type(error).__name__}: {cause} (traceback in {folder / 'run.log'})"
            self.journal.write(number, Entry("failed", folder=str(folder), error=cause))
        else:
            self.journal.write(number, Entry("finished", metrics=metrics, folder=str(folder)))

    def _train(self, config: Config, number: int, folder: Path) -> dict[str, float]:
        load_libraries()  # only now that a new worker is tied to its sweep
        from qtl.sweep.job import Job
        from qtl.tracking.recording import record

        composer = Composer(self.config_dir, self.hydra_overrides)
        # Signed here, not where it was planned: files may have changed while it was queued.
        job = Job(config)
        changes = job.changes(composer.stock(config.choices))
        tags = {
            "sweep": self.sweep,
            "sweeps": self.sweep,
            "signature": job.signature,
            "code": job.code,
            "data_digest": job.settings.dataset().digest,
            "inputs": job.inputs,
            "changed": " ".join(changes),
            "device": job.settings.device,
            "threads": str(job.settings.threads),
            "folder": str(folder),
        }
        OmegaConf.save(OmegaConf.create(config.values), folder / "config.yaml")
        with record(job.name(changes), job.params, tags) as run:
            run.file(folder / "config.yaml")

            def on_epoch(epoch: int, curves: dict[str, float]) -> None:
                log.info("Epoch %d: %s", epoch, curves)
                run.metrics(curves, epoch)
                self.journal.write(number, Entry("running", epoch, curves))

            result = qtl.train(job.settings, on_epoch)
            result.save(folder)
            run.metrics(result.metrics)
            for name in ("metrics.json", "predictions.tsv", "model.safetensors"):
                run.file(folder / name)
        return result.metrics


@cache
def _serve(sweep_pid: int) -> None:
    """Leave Ctrl-C to the sweep, and end this worker if the sweep is killed."""

    def watch() -> None:
        while sweep_pid in [parent.pid for parent in psutil.Process().parents()]:
            time.sleep(0.5)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
