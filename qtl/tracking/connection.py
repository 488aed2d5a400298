"""Reaching a store, and one message for each way in which that fails."""

import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.utils.credentials import get_default_host_creds
from mlflow.utils.rest_utils import http_request

from qtl.errors import QtlError
from qtl.tracking import database
from qtl.tracking.address import database_file, is_server, store_uri, without_password

ELSEWHERE = "MLFLOW_TRACKING_URI may name another: sqlite:///runs.db or http://host:5000."
CERTIFICATE = "MLFLOW_TRACKING_SERVER_CERT_PATH may name a certificate to trust."
CREDENTIALS = "Set MLFLOW_TRACKING_USERNAME and MLFLOW_TRACKING_PASSWORD, or MLFLOW_TRACKING_TOKEN."


def connect() -> MlflowClient:
    """A client of the store, which is created if need be."""
    uri = store_uri()
    check_server()
    with explained():
        if file := database_file(uri):
            if not database.is_created(file):
                database.create(file)
            database.follow_move(file)
        return MlflowClient(uri)


def import_store() -> None:
    """Import now what the first use of a database would, so that forked workers share it."""
    if not is_server(store_uri()):
        import_module("mlflow.store.tracking.sqlalchemy_store")


def store_exists() -> bool:
    file = database_file(store_uri())
    with explained():
        return file is None or database.is_created(file)


def check_server() -> None:
    """Fail within seconds where MLflow's client would wait and retry."""
    if is_server(uri := store_uri()):
        with explained():
            credentials = get_default_host_creds(uri)  # type: ignore[no-untyped-call]
            http_request(credentials, "/health", "GET", max_retries=0, timeout=4)  # type: ignore[no-untyped-call]


@contextmanager
def explained() -> Iterator[None]:
    """Turn whatever the store raises into a `QtlError`."""
    try:
        yield
    except QtlError:
        raise
    except Exception as error:  # MLflow, SQLAlchemy, the driver and the system each have their own
        uri = store_uri()
        message = _explain(error, uri)
        secret = uri.partition("://")[2].rpartition("@")[0] if uri != without_password(uri) else ""
        raise QtlError(message.replace(f"{secret}@", "") if secret else message) from error


def _explain(error: BaseException, uri: str) -> str:
    causes = [error]
    while (cause := causes[-1].__cause__ or causes[-1].__context__) and cause not in causes:
        causes.append(cause)
    root, hint = causes[-1], ELSEWHERE
    if is_server(uri) and isinstance(root, ConnectionError | TimeoutError):
        return (
            f"The tracking server at {uri} does not answer. Start it, correct "
            "MLFLOW_TRACKING_URI, or unset it to log to mlflow.db in the working directory."
        )
    if isinstance(root, ssl.SSLCertVerificationError):
        hint = CERTIFICATE
    elif isinstance(error, MlflowException) and error.get_http_status_code() in (401, 403):  # type: ignore[no-untyped-call]
        hint = CREDENTIALS
    first_line = str(root).strip().partition("\n")[0][:300]
    return f"Cannot use the MLflow store at {uri}: {first_line}\n{hint}"
