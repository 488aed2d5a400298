"""One run's record in the store, which training never waits for."""

import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from json import dumps
from pathlib import Path
from tempfile import TemporaryDirectory

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from qtl.errors import QtlError
from qtl.tracking.connection import check_server, explained
from qtl.tracking.liveness import heartbeat_tags
from qtl.tracking.metrics import major, pack
from qtl.tracking.pyfunc import write_mlflow_model
from qtl.tracking.runs import FILES_TAG, MODEL_FILE
from qtl.tracking.store import Store

MAX_TAG = 5000
REASON_TAGS = ("error", "mlflow.note.content")  # the UI shows the second as the run's description


class Unrecorded(QtlError):
    """The run ended well, but the store did not take all of it."""


class Recording:
    """Calls to the store queue up, and a thread makes them in order. One that fails stays first in
    the queue, so after an outage the record is whole."""

    def __init__(self, name: str, params: Mapping[str, str], tags: Mapping[str, str]) -> None:
        self.run_id = ""  # until the store has answered
        self._client: MlflowClient
        self._queue = deque[Callable[[], object]]()
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._failure: QtlError | None = None
        started = _now()

        def create() -> None:
            store = Store.open()
            run = store.client.create_run(
                store.experiment_id, started, {**tags, **heartbeat_tags()}, name
            )
            self._client, self.run_id = store.client, run.info.run_id

        logged = [Param(key, value) for key, value in params.items()]
        self._queue += [create, lambda: self._client.log_batch(self.run_id, params=logged)]
        self._send()

    def metrics(self, values: Mapping[str, float], step: int = 0) -> None:
        """Log a point of the curves."""
        self._log(major(values), {}, step)

    def file(self, path: Path) -> None:
        """Log a file or a folder, which must stay until the record ends."""
        self._later(lambda: self._client.log_artifact(self.run_id, str(path)))

    def finish(self, folder: Path, metrics: Mapping[str, float], names: Collection[str]) -> None:
        """Log the result: its metrics, these files of its folder, and its model as MLflow's."""
        shown, tags = pack(metrics)
        self._log(shown, tags | {FILES_TAG: dumps(sorted(names))})
        for name in names:
            self.file(folder / name)
        self._later(lambda: self._log_model(folder / MODEL_FILE))

    def end(self, status: str, reason: str = "") -> None:
        """Wait until all is sent. Raises `Unrecorded` if the store does not take it."""
        self._thread.shutdown(cancel_futures=True)
        if reason:
            tags = [RunTag(key, reason[:MAX_TAG]) for key in REASON_TAGS]
            self._queue.append(lambda: self._client.log_batch(self.run_id, tags=tags))
        self._queue.append(lambda: self._client.set_terminated(self.run_id, status))
        self._send()
        if self._failure:
            raise Unrecorded(str(self._failure)) from self._failure

    def _log(self, metrics: Mapping[str, float], tags: Mapping[str, str], step: int = 0) -> None:
        points = [Metric(key, value, _now(), step) for key, value in metrics.items()]

        def log() -> None:
            now = [RunTag(key, value) for key, value in {**tags, **heartbeat_tags()}.items()]
            self._client.log_batch(self.run_id, metrics=points, tags=now)

        self._later(log)

    def _log_model(self, model_file: Path) -> None:
        with TemporaryDirectory() as folder:
            write_mlflow_model(Path(folder), model_file, self.run_id)
            self._client.log_artifacts(self.run_id, folder, "model")

    def _later(self, call: Callable[[], object]) -> None:
        self._queue.append(call)
        self._thread.submit(self._send)

    def _send(self) -> None:
        try:
            if self._failure:
                check_server()
            with explained():
                while self._queue:
                    self._queue[0]()
                    self._queue.popleft()
            self._failure = None
        except QtlError as error:
            self._failure = error


@contextmanager
def record(name: str, params: Mapping[str, str], tags: Mapping[str, str]) -> Iterator[Recording]:
    """A new run, which ends FINISHED, FAILED or KILLED as the block does.

    Trouble with the store never interrupts the block. If it lasts, the end raises `Unrecorded`.
    """
    run = Recording(name, params, tags)
    try:
        yield run
    except Exception as error:
        reason = str(error) if isinstance(error, QtlError) else f"{type(error).__name__}: {error}"
        with suppress(Unrecorded):
            run.end("FAILED", reason)
        raise
    except BaseException:
        with suppress(Unrecorded):
            run.end("KILLED")
        raise
    run.end("FINISHED")


def _now() -> int:
    return int(time.time() * 1000)
