"""A store in a SQLite file: created whole or not at all, and at home wherever it is moved."""

import os
import sqlite3
from contextlib import closing
from pathlib import Path
from shutil import rmtree
from tempfile import mkdtemp
from urllib.parse import unquote

from filelock import FileLock
from mlflow import MlflowClient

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
    """MLflow builds its schema in many transactions, so it builds it under another name."""
    target = file.resolve()
    with lock(file):
        if is_created(file):
            return
        prefix = f".{target.name}.partial-"
        try:
            draft = Path(mkdtemp(prefix=prefix, dir=target.parent), target.name)
            MlflowClient(sqlite_uri(draft))
            if target.exists() and target.stat().st_size:
                target.replace(f"{target}.unfinished")
            draft.replace(target)
        finally:
            for folder in target.parent.iterdir():
                if folder.name.startswith(prefix):  # a killed process's too
                    rmtree(folder, ignore_errors=True)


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
