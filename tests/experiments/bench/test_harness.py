"""The page keeps what a run did not measure, and a new process gets what it is said to."""

import pytest

from experiments.bench.checkouts import in_checkout, time_scoring
from experiments.bench.page import SECTIONS, merged
from experiments.bench.processes import cache_without, command, fresh_process
from qtl import QtlError


def test_a_run_rewrites_only_its_sections():
    page = merged("", "# Old", "shapes", ["### A", "a"])
    page = merged(page, "# Old", "training", ["b"])
    page = merged(page, "# New", "training", ["c", "d"])
    training, shapes = SECTIONS["training"], SECTIONS["shapes"]
    assert page == f"# New\n\n## {training}\n\nc\n\nd\n\n## {shapes}\n\n### A\n\na\n"


def test_a_cold_cache_lacks_only_the_kernels(tmp_path, monkeypatch):
    monkeypatch.setenv("QTL_CACHE", str(tmp_path))
    for name in "kernels", "sick":
        (tmp_path / name).mkdir()
        (tmp_path / name / "file").touch()
    with cache_without("kernels") as cache:
        assert [*cache.glob("*/file")] == [cache / "sick" / "file"]
    assert len([*tmp_path.glob("*/file")]) == 2


def test_a_command_has_its_cores_and_not_the_users_store(tmp_path, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///mine.db")
    code = "import os; print(len(os.sched_getaffinity(0)), os.getenv('MLFLOW_TRACKING_URI', 0))"
    assert fresh_process(code).printed == [1, 0]
    with pytest.raises(QtlError, match="ZeroDivisionError"):
        command(tmp_path, "-c", "1 / 0")


def test_another_checkout_runs_its_own_code(tmp_path):
    (tmp_path / "qtl").mkdir()
    (tmp_path / "qtl" / "__init__.py").write_text("def load(*_, **__): raise KeyError('other')")
    with pytest.raises(QtlError, match="KeyError: 'other'"):
        fresh_process("import qtl; qtl.load()", checkout=tmp_path)
    with pytest.raises(KeyError, match="other"):
        in_checkout(tmp_path, time_scoring, tmp_path, [])
