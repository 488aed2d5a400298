"""The way to MLflow's UI."""

import os
import shlex
import sys
from collections.abc import Sequence

from qtl.tracking.address import database_file, is_server, store_uri, without_password
from qtl.tracking.connection import connect
from qtl.tracking.store import Store
from qtl.tracking.views import newest_view

DEFAULTS = ["--app-name", "qtl", "--workers", "1", "--uvicorn-opts", "--no-access-log"]


def serve(options: Sequence[str]) -> None:
    """Print a link to the runs, and become `mlflow ui`, which takes an option's last value."""
    from mlflow.cli import server  # slow to import

    chosen = server.make_context("qtl.ui", list(options), resilient_parsing=True).params
    os.environ["MLFLOW_TRACKING_URI"] = chosen["backend_store_uri"] or store_uri()
    uri = store_uri()
    if is_server(uri):
        sys.exit(f"The tracking server has its own UI: {without_password(uri)}{_newest_runs()}")
    if "--help" not in options:
        host = {"0.0.0.0": "127.0.0.1"}.get(chosen["host"], chosen["host"])
        prefix = chosen["static_prefix"] or ""
        print(f"Open http://{host}:{chosen['port']}{prefix}{_newest_runs()}", flush=True)
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    command = [sys.executable, "-m", "mlflow", "ui", *DEFAULTS, "--backend-store-uri", uri]
    os.execv(sys.executable, [*command, *options])


def directions(experiment_id: str, view: str) -> str:
    """How to open a saved view."""
    uri, page = store_uri(), _runs_page(experiment_id, view)
    if is_server(uri):
        return f"In MLflow: {without_password(uri).rstrip('/')}{page}"
    store = ["--backend-store-uri", uri] if database_file(uri) else []
    command = shlex.join([sys.executable, "-m", "qtl.ui", *store])
    port = os.environ.get("MLFLOW_PORT") or 5000
    return f"To start the mlflow ui: {command}\nThen open http://127.0.0.1:{port}{page}"


def _newest_runs() -> str:
    connect()  # creates a store safely, which `mlflow ui` would not
    store = Store.existing()
    return _runs_page(store.experiment_id, newest_view(store)) if store else "/"


def _runs_page(experiment_id: str, view: str | None) -> str:
    page = f"/#/experiments/{experiment_id}/runs?workflowType=machine_learning"
    return f"{page}&viewStateShareKey={view}" if view else page
