from pathlib import Path

import mlflow
import pandas as pd
import pytest

import qtl
from qtl.tracking.address import store_uri

MODEL = Path(__file__).parents[1] / "runtime/released/format1-childsum.safetensors"


def test_a_run_is_an_mlflow_model_that_can_be_registered(store, finish, monkeypatch):
    run_id = finish(model=MODEL.read_bytes())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store_uri())
    kept = {file.path for file in store.client.list_artifacts(run_id, "model")}
    names = "MLmodel", "model.safetensors", "python_env.yaml", "requirements.txt"
    assert kept == {f"model/{name}" for name in names}

    pairs = [("the dog runs", "a dog runs"), ("a cat sleeps", "the dog runs")]
    options = {"trees": "balanced", "unknown": "zeros"}
    expected = qtl.load(MODEL, **options).score_many(pairs)
    rows = pd.DataFrame(pairs, columns=["a", "b"]).assign(gold=[5, 1])
    version = mlflow.register_model(f"runs:/{run_id}/model", "winner").version
    for uri in (f"runs:/{run_id}/model", f"models:/winner/{version}"):
        scores = mlflow.pyfunc.load_model(uri).predict(rows, params=options)
        assert scores == pytest.approx(expected)
