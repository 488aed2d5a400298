"""Tests never touch the user's cache or store, and compile each kernel once."""

import os
import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

from qtl.engine import machine, workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Workers and subprocesses inherit this environment, so they share the one cache."""
    if hasattr(config, "workerinput"):
        return
    scratch = Path(tempfile.mkdtemp(prefix="qtl-tests-"))
    config.add_cleanup(lambda: shutil.rmtree(scratch, ignore_errors=True))
    for name in [name for name in os.environ if name.startswith("MLFLOW_")]:
        del os.environ[name]
    if (mirror := os.environ.get("QTL_MIRROR")) and Path(mirror).is_dir():
        os.environ["QTL_MIRROR"] = str(Path(mirror).resolve())
    os.environ["QTL_CACHE"] = str(scratch / "cache")
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ["no_proxy"] = ",".join(filter(None, ["127.0.0.1", os.environ.get("no_proxy")]))


@pytest.fixture(autouse=True)
def away_from_the_users_store(tmp_path, monkeypatch):
    """The default store is in the working directory, so each test gets its own."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def new_memory_is_nan(monkeypatch):
    """A kernel that reads what none has written then gives a wrong result."""

    def poisoned(*shape):
        rows = machine.empty(*shape)
        rows[:2048] = np.nan
        return rows

    monkeypatch.setattr(workspace, "empty", poisoned)
