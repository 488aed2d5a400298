import pytest

from qtl.tracking.recording import record
from qtl.tracking.store import Store

METRICS = {"best_dev_accuracy": 0.5, "test_accuracy": 0.25, "bytes_codes": 30, "bytes_scales": 4}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("stores") / "données (1) 100%"


@pytest.fixture
def store(folder, monkeypatch, request):
    """One database, which is slow to create, with an experiment for each test."""
    folder.mkdir(exist_ok=True)
    monkeypatch.chdir(folder)
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", request.node.name)
    return Store.open()


@pytest.fixture
def finish(tmp_path_factory):
    """Records a whole run, and returns its id. `during` is called between its two epochs."""

    def finish(signature="s", model=b"weights", during=lambda run: None, sweep="one"):
        folder = tmp_path_factory.mktemp("run")
        (folder / "model.safetensors").write_bytes(model)
        (folder / "notes.txt").write_text("the user's own")
        tags = {"signature": signature, "sweep": sweep, "sweeps": sweep}
        with record("a run", {"quant": "bwn"}, tags) as run:
            run.metrics({"dev_accuracy": 0.5}, 1)
            during(run)
            run.metrics({"dev_accuracy": 0.4, "dev_loss": float("nan")}, 2)
            run.finish(folder, METRICS, ["model.safetensors"])
        return run.run_id

    return finish
