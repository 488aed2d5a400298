import os
import socket
import subprocess
import sys
import time
from dataclasses import asdict

import numpy as np
import pytest
from mlflow.entities import ViewType

from qtl.errors import QtlError
from qtl.tracking.connection import check_server
from qtl.tracking.history import load_runs, model_file
from qtl.tracking.liveness import SILENCE_SECONDS, heartbeat_tags
from qtl.tracking.recording import record
from qtl.tracking.store import Store


def test_no_store_gives_no_runs_and_creates_none(tmp_path):
    runs = load_runs()
    assert runs.empty
    assert {"run_id", "status", "signature", "changed"} <= set(runs.columns)
    with pytest.raises(QtlError, match="no run"):
        model_file("abc")
    assert not list(tmp_path.iterdir())


def test_a_run_comes_back_as_a_row_and_a_model(store, folder, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"weights")
    with record("a run", {"quant": "bwn"}, {"signature": "s", "changed": "recipe.lr=1"}) as run:
        run.metrics({"dev_pearson": 0.5}, 1)
        run.metrics({"dev_pearson": 0.25}, 2)
        run.file(tmp_path / "model.safetensors")
    store.client.create_run(store.experiment_id)  # not one of qtl's
    (row,) = load_runs().to_dict("records")
    assert (row["status"], row["deleted"], row["changed"]) == ("FINISHED", False, "recipe.lr=1")
    assert (row["params.quant"], row["metrics.dev_pearson"]) == ("bwn", 0.25)
    assert model_file(row["run_id"]).read_bytes() == b"weights"
    assert [path.name for path in folder.parent.iterdir()] == [folder.name]
    with pytest.raises(QtlError, match="no model"):
        model_file("0" * 32)


def test_sqlite_is_read_as_mlflow_s_client_reads_it(store, finish):
    finish("a")
    store.client.delete_run(finish("b"))
    with pytest.raises(QtlError), record("failed", {}, {"signature": "c"}):
        raise QtlError("the loss is NaN")
    ours, theirs = store.runs(), list(store.search(view=ViewType.ALL))
    assert len(ours) == 3
    np.testing.assert_equal([*map(asdict, ours)], [*map(asdict, theirs)])
    assert ours[0].tags["mlflow.note.content"] == "the loss is NaN"
    assert ours[-1].metrics["bytes_codes"] == 30
    assert "bytes_codes" not in ours[-1].logged_metrics


@pytest.mark.parametrize(("error", "status"), [(QtlError, "FAILED"), (KeyboardInterrupt, "KILLED")])
def test_a_run_ends_as_its_block_does(store, error, status):
    with pytest.raises(error), record("a run", {}, {"signature": "s"}):
        raise error("why")
    assert list(load_runs().status) == [status]
    assert not store.finished(["s"])


def test_a_deleted_run_is_not_finished_and_a_deleted_experiment_starts_afresh(store):
    with record("a run", {}, {"signature": "s"}) as run:
        pass
    assert list(store.finished(["s", "t"])) == ["s"]
    store.client.delete_run(run.run_id)
    assert not store.finished(["s"])
    assert list(load_runs().deleted) == [True]
    store.client.delete_experiment(store.experiment_id)
    with record("again", {}, {"signature": "t"}):
        pass
    assert list(load_runs().signature) == ["t"]


def test_only_runs_without_a_process_are_marked_killed(store):
    gone = subprocess.Popen([sys.executable, "-c", ""])
    gone.wait()
    long_ago = str(int(time.time()) - 2 * SILENCE_SECONDS)
    cases = {
        "alive": {},
        "elsewhere": {"host": "another", "pid": str(gone.pid)},
        "dead": {"pid": str(gone.pid)},
        "pid reused": {"pid": str(os.getpid()), "heartbeat": long_ago},
        "silent elsewhere": {"host": "another", "heartbeat": long_ago},
        "of the ended sweep": {"sweep": "ended"},
    }
    for name, tags in cases.items():
        store.client.create_run(
            store.experiment_id, tags={"signature": name, **heartbeat_tags(), **tags}
        )
    assert store.mark_killed(ended_sweep="ended") == 4
    runs = load_runs()
    assert set(runs[runs.status == "RUNNING"].signature) == {"alive", "elsewhere"}


def test_a_server_that_does_not_answer_is_named_without_its_password(monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@{address}")
        for call in (check_server, load_runs):
            with pytest.raises(QtlError, match=f"http://{address} does not answer"):
                call()


@pytest.mark.parametrize("uri", ["sqlite:///notes.txt", "sqllite:///runs.db", "./mlruns"])
def test_a_store_that_cannot_be_used_is_named(uri, tmp_path, monkeypatch):
    (tmp_path / "notes.txt").write_text("not a database, and long enough to show it " * 10)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(QtlError, match="Cannot use the MLflow store"):
        Store.open()
