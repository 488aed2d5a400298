"""The way to MLflow's UI."""

import os
import shlex
import sys
from collections.abc import Sequence
from urllib.parse import quote, urlencode

from qtl.tracking.address import database_file, is_server, store_uri, without_password


def serve(options: Sequence[str]) -> None:
    """Become `mlflow ui` on the store. Of two values for an option, MLflow takes the later."""
    command = ["-m", "mlflow", "ui", "--workers", "1", "--backend-store-uri", store_uri()]
    os.execv(sys.executable, [sys.executable, *command, *options])


def directions(experiment_id: str, sweep: str) -> str:
    """How to see a sweep's runs, for the end of its summary."""
    uri = store_uri()
    query = {"workflowType": "machine_learning", "searchFilter": f"tags.sweeps LIKE '%{sweep}%'"}
    page = f"/#/experiments/{experiment_id}/runs?{urlencode(query, quote_via=quote)}"
    if is_server(uri):
        return f"In MLflow: {without_password(uri).rstrip('/')}{page}"
    store = ["--backend-store-uri", uri] if database_file(uri) else []
    command = shlex.join([sys.executable, "-m", "qtl.ui", *store])
    return f"To start the mlflow ui: {command}\nThen open http://127.0.0.1:5000{page}"
