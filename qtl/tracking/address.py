"""Where runs are logged."""

import os
from pathlib import Path
from urllib.parse import quote, unquote

SQLITE = "sqlite:///"


def store_uri() -> str:
    """`MLFLOW_TRACKING_URI`, or else `mlflow.db` in the working directory."""
    uri = os.environ.get("MLFLOW_TRACKING_URI") or f"{SQLITE}mlflow.db"
    file = database_file(uri)
    if file is None:
        return uri
    _, mark, options = uri.partition("?")
    return f"{sqlite_uri(file)}{mark}{options}"


def sqlite_uri(file: Path) -> str:
    return SQLITE + "".join(quote(mark) if mark in "%?" else mark for mark in file.as_posix())


def database_file(uri: str) -> Path | None:
    """The file of a SQLite store."""
    if not uri.startswith(SQLITE):
        return None
    return Path(unquote(uri.removeprefix(SQLITE).partition("?")[0])).expanduser().absolute()


def is_server(uri: str) -> bool:
    return uri.startswith(("http://", "https://"))


def without_password(uri: str) -> str:
    """The address as it may be printed."""
    scheme, _, rest = uri.partition("://")
    return uri if database_file(uri) or "@" not in rest else f"{scheme}://{rest.rpartition('@')[2]}"


def experiment_name() -> str:
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or "qtl"
