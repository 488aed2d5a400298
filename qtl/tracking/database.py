"""A store in a SQLite file: created whole or not at all, and at home wherever it is moved."""

import os
import sqlite3
import zlib
from contextlib import closing, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import mlflow
from filelock import FileLock
from mlflow import MlflowClient

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.errors import QtlError
from qtl.tracking.address import sqlite_uri

KIND = ("mlflow.experimentKind", "custom_model_development")  # a tag of qtl's experiments
ADDRESSES = {  # the columns in which MLflow notes where artifacts are
    "runs": ["artifact_uri"],
    "logged_models": ["artifact_location"],
    "model_versions": ["source", "storage_location"],
}


def artifacts_folder(file: Path) -> Path:
    return file.parent / "mlruns"


def lock(file: Path) -> FileLock:
    """Two processes that create a database, or an experiment in it, at once would race."""
    return FileLock(f"{file}.lock")


def is_created(file: Path) -> bool:
    """Whether the file is more than the start of a store, whose last step adds an experiment."""
    if not file.exists():
        return False
    with closing(sqlite3.connect(file)) as database:
        tables = _tables(database)
        if "experiments" in tables:
            return bool(database.execute("SELECT 1 FROM experiments").fetchone())
        return bool(tables)


def create(file: Path) -> None:
    with lock(file), closing(sqlite3.connect(":memory:")) as database:
        if is_created(file):
            return
        database.deserialize(_empty_store())
        with database:  # MLflow's own experiment, Default
            location = str(artifacts_folder(file) / "0")
            database.execute("UPDATE experiments SET artifact_location = ?", (location,))
        target = file.resolve()
        if target.exists() and target.stat().st_size:
            target.replace(f"{target}.unfinished")
        write_atomically(target, database.serialize())


def _empty_store() -> bytes:
    """MLflow builds its schema in seconds and in many transactions: so elsewhere, and only once."""
    cached = cache_dir() / f"empty-mlflow-{mlflow.__version__}.db.z"
    with suppress(OSError, zlib.error):  # which a damaged file raises too
        return zlib.decompress(cached.read_bytes())
    with TemporaryDirectory() as folder:
        MlflowClient(sqlite_uri(draft := Path(folder, "mlflow.db")))
        empty = draft.read_bytes()
    with suppress(QtlError):  # a cache may be read-only
        write_atomically(cached, zlib.compress(empty))
    return empty


def follow_move(file: Path) -> None:
    """Point the artifacts' addresses, which are absolute, to the folder beside the database."""
    here = artifacts_folder(file)
    with closing(sqlite3.connect(file, timeout=20)) as database:
        if "experiment_tags" not in _tables(database) or not os.access(file, os.W_OK):
            return
        locations = database.execute(
            "SELECT DISTINCT artifact_location FROM experiments "
            "JOIN experiment_tags USING (experiment_id) WHERE key = ? AND value = ? "
            "AND artifact_location LIKE 'file:///%mlruns' AND artifact_location != ?",
            (*KIND, here.as_uri()),
        ).fetchall()
        for (location,) in locations:
            with database:
                _repoint(database, location, here)


def _repoint(database: sqlite3.Connection, old: str, here: Path) -> None:
    """Files that were left behind, as when only the database moves, keep their addresses."""
    there = Path(unquote(old.removeprefix("file://")))

    def repointed(address: str | None) -> str | None:
        if not address or not address.startswith(f"{old}/"):
            return address
        rest = address.removeprefix(f"{old}/")
        run = rest.partition("/")[0]
        # os.path, as another user's folder may be closed to us, and Path.exists then raises.
        left_behind = os.path.isdir(there / run) and not (here / run).exists()  # noqa: PTH112
        return address if left_behind else f"{here.as_uri()}/{rest}"

    database.create_function("repointed", 1, repointed)
    for table in ADDRESSES.keys() & _tables(database):
        for name in ADDRESSES[table]:
            database.execute(
                f"UPDATE {table} SET {name} = repointed({name}) WHERE {name} != repointed({name})"
            )
    if here.exists() or not os.path.isdir(there):  # noqa: PTH112
        database.execute(
            "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?",
            (here.as_uri(), old),
        )


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}
