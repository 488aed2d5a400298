"""One run's record in the store."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from qtl.tracking.liveness import signs_of_life
from qtl.tracking.store import Store


@dataclass(frozen=True)
class Recording:
    client: MlflowClient
    run_id: str

    def metrics(self, values: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        self.client.log_batch(
            self.run_id,
            metrics=[Metric(key, value, now, step) for key, value in values.items()],
            tags=[RunTag(key, value) for key, value in signs_of_life().items()],
        )

    def file(self, path: Path) -> None:
        self.client.log_artifact(self.run_id, str(path))


@contextmanager
def record(name: str, params: Mapping[str, str], tags: Mapping[str, str]) -> Iterator[Recording]:
    """A new run, which ends FINISHED, FAILED or KILLED as the block does."""
    store = Store.open()
    client = store.client
    run = client.create_run(store.experiment_id, tags={**tags, **signs_of_life()}, run_name=name)
    run_id = run.info.run_id
    try:
        client.log_batch(run_id, params=[Param(key, value) for key, value in params.items()])
        yield Recording(client, run_id)
    except Exception as error:
        client.set_tag(run_id, "error", str(error)[:5000])
        client.set_terminated(run_id, "FAILED")
        raise
    except BaseException:
        client.set_terminated(run_id, "KILLED")
        raise
    client.set_terminated(run_id, "FINISHED")
