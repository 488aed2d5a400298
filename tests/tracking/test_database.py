"""A SQLite store that is interrupted, moved or copied."""

import logging
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from qtl.cache import cache_dir
from qtl.tracking import database
from qtl.tracking.recording import Unrecorded
from qtl.tracking.store import Store


@pytest.fixture
def project(tmp_path, monkeypatch):
    (folder := tmp_path / "my project").mkdir()
    monkeypatch.chdir(folder)
    return folder


def files(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_project_keeps_to_its_own_folder(project, finish, transfer, monkeypatch):
    earlier = finish()
    elsewhere = transfer(project, project.with_name("50% données"))
    left = files(project)
    monkeypatch.chdir(elsewhere)

    store = Store.open()
    assert store.fetch(earlier, Path("fetched"))
    assert Path("fetched/model.safetensors").read_bytes() == b"weights"
    for run_id in (earlier, finish("later")):
        assert store.client.get_run(run_id).info.artifact_uri.startswith(elsewhere.as_uri())
    assert files(project) == left
    assert project.exists() == bool(left)


def test_files_stay_in_reach_when_only_the_database_moves(project, finish, monkeypatch):
    earlier = finish()
    shutil.move("mlflow.db", project.parent)
    monkeypatch.chdir(project.parent)
    assert Store.open().fetch(earlier, Path("fetched"))


def test_a_run_whose_files_are_gone_gives_none(project, finish):
    run_id = finish()
    (project / "mlruns" / run_id / "artifacts/model.safetensors").unlink()
    assert not Store.open().fetch(run_id, Path("fetched"))
    assert not Path("fetched").exists()


def test_a_failed_write_is_one_message(project, finish, caplog):
    Store.open()
    with closing(sqlite3.connect("mlflow.db")) as connection:
        connection.execute("DROP TABLE metrics")  # the same kind of error as a full disk
    logger = logging.getLogger("mlflow")
    logger.addHandler(caplog.handler)
    with pytest.raises(Unrecorded, match=r"mlflow\.db: .*metrics.*\nMLFLOW"):
        finish()
    logger.removeHandler(caplog.handler)
    assert not caplog.records


def half_built(uri):
    with closing(sqlite3.connect(uri.removeprefix("sqlite:///"))) as connection:
        connection.execute("CREATE TABLE experiments (experiment_id INTEGER)")


def test_an_interrupted_creation_leaves_no_store(tmp_path, monkeypatch):
    def interrupted(uri):
        half_built(uri)
        raise KeyboardInterrupt

    monkeypatch.setenv("QTL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(database, "MlflowClient", interrupted)
    with pytest.raises(KeyboardInterrupt):
        Store.open()
    assert {path.name for path in tmp_path.iterdir()} <= {"mlflow.db.lock"}


def test_each_new_store_is_whole_and_at_home_even_from_a_damaged_cache(project):
    database.create(project.with_name("another.db"))
    (cached,) = cache_dir().glob("empty-mlflow-*")
    cached.write_bytes(cached.read_bytes()[:-100])
    assert Store.open().client.get_experiment("0").artifact_location == f"{project}/mlruns/0"


def test_a_store_that_was_left_half_built_is_set_aside(finish):
    half_built("mlflow.db")
    assert finish() == Store.open().finished(["s"])["s"].run_id
    assert Path("mlflow.db.unfinished").exists()
