"""A real `mlflow server` on loopback, and servers that refuse."""

import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import psutil
import pytest

from qtl.errors import QtlError
from qtl.tracking import store as stores
from qtl.tracking.connection import check_server
from qtl.tracking.history import load_runs, model_file
from qtl.tracking.recording import Unrecorded
from qtl.tracking.store import Store


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    process = psutil.Popen(
        command, cwd=tmp_path_factory.mktemp("server"), stderr=subprocess.DEVNULL
    )
    try:
        while process.poll() is None:
            with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield port
    finally:
        for each in [*process.children(recursive=True), process]:
            each.kill()
        process.wait()


@pytest.fixture
def server(port, monkeypatch, request):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_TIMEOUT", "600")


def test_runs_and_their_files_come_back(server, finish, monkeypatch):
    monkeypatch.setattr(stores, "RUNS_PER_QUERY", 0)  # so that the older runs need a search
    finish("a")
    newest = {signature: finish(signature) for signature in "abc"}
    store = Store.open()
    found = store.finished([*"abcd"])
    assert {signature: run.run_id for signature, run in found.items()} == newest
    assert found["a"].metrics["bytes_codes"] == 30
    assert store.fetch(newest["a"], Path())
    assert [path.name for path in Path().iterdir()] == ["model.safetensors"]
    assert model_file(newest["b"]).read_bytes() == b"weights"

    store.ask_again([found["a"]], "two")
    last = load_runs().sort_values("last_asked").iloc[-1]
    assert (last["run_id"], last["sweeps"]) == (newest["a"], "one two")


@contextmanager
def outage():
    """Every request goes to a socket that the test holds, in place of the server."""
    with socket.create_server(("127.0.0.1", 0)) as dead, pytest.MonkeyPatch.context() as patch:
        patch.setenv("http_proxy", f"http://127.0.0.1:{dead.getsockname()[1]}")
        patch.setenv("no_proxy", "nowhere")
        yield dead


def test_an_outage_during_a_run_loses_nothing(server, finish):
    def lose_a_request(run):
        with outage() as dead:
            run.metrics({"train_loss": 1.5}, 1)
            dead.accept()[0].close()

    run_id, store = finish(during=lose_a_request), Store.open()
    run = store.finished(["s"])["s"]
    assert store.has_files(run)
    assert run.metrics["train_loss"] == 1.5
    assert {p.step for p in store.client.get_metric_history(run_id, "dev_accuracy")} == {1, 2}


def test_an_outage_that_lasts_is_told_once_the_run_is_over(server, finish):
    with ExitStack() as stack, pytest.raises(Unrecorded, match="does not answer"):
        finish(during=lambda run: stack.enter_context(outage()).close())


class Forbidden(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_error(403)


@contextmanager
def serving():
    with HTTPServer(("127.0.0.1", 0), Forbidden) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_refusal_is_passed_on(monkeypatch):
    with serving() as address:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{address}")
        with pytest.raises(QtlError, match=r"403.*\n.*MLFLOW_TRACKING_USERNAME"):
            Store.open()


def test_a_tls_error_is_passed_on(monkeypatch):
    with serving() as address:  # which speaks plain HTTP
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"https://{address}")
        with pytest.raises(QtlError, match=r"Cannot use .*\[SSL"):
            check_server()
