"""The way to MLflow's UI."""

import os
import shlex
import sys
from collections.abc import Sequence

from qtl.tracking.address import database_file, is_server, store_uri, without_password


def serve(options: Sequence[str]) -> None:
    """Become `mlflow ui` on the store. Of two values for an option, MLflow takes the later."""
    if is_server(store_uri()):
        sys.exit(f"The tracking server has its own UI: {without_password(store_uri())}")
    os.environ.setdefault("PYTHONWARNINGS", "ignore")
    command = [sys.executable, "-m", "mlflow", "ui", "--workers", "1", "--uvicorn-opts"]
    os.execv(
        sys.executable, [*command, "--no-access-log", "--backend-store-uri", store_uri(), *options]
    )


def directions(experiment_id: str, sweep: str) -> str:
    """How to open a sweep's saved view."""
    uri = store_uri()
    query = f"workflowType=machine_learning&viewStateShareKey={sweep}"
    page = f"/#/experiments/{experiment_id}/runs?{query}"
    if is_server(uri):
        return f"In MLflow: {without_password(uri).rstrip('/')}{page}"
    store = ["--backend-store-uri", uri] if database_file(uri) else []
    command = shlex.join([sys.executable, "-m", "qtl.ui", *store])
    return f"To start the mlflow ui: {command}\nThen open http://127.0.0.1:5000{page}"
