import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import qtl
from qtl import QtlError

RELEASED = Path(__file__).parent / "released"
MODEL = RELEASED / "format1-childsum.safetensors"


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.safetensors")), ids=lambda file: file.stem)
def test_released_files_still_give_their_scores(file):
    """These were trained on the synthetic demo data. Never write them again: add new ones."""
    *pairs, wanted = zip(*json.loads(file.with_suffix(".json").read_text()), strict=True)
    scores = qtl.load(file).score_many(zip(*pairs, strict=True))
    np.testing.assert_allclose(scores, wanted, atol=1e-4)


def rewritten(path, header=None, tensors=None):
    with safe_open(MODEL, "numpy") as file:
        description = json.loads(file.metadata()["qtl"]) | (header or {})
    kept = {name: t for name, t in (load_file(MODEL) | (tensors or {})).items() if t is not None}
    save_file(kept, path, {"qtl": json.dumps(description)})
    return path


@pytest.mark.parametrize(
    ("header", "tensors", "message"),
    [
        ({"format": 2, "novelty": 1}, None, "has format 2.*Upgrade qtl"),
        ({"hidden": 33}, None, "but must be"),
        ({"hidden": 10**12}, None, "hidden is"),
        ({"bits": 0}, None, "bits is"),
        ({"shape": "binary"}, None, "missing or out of place: U_f"),
        ({"score_range": [5, 1]}, None, "score_range"),
        ({"trees": None}, None, "damaged"),
        (None, {"bias": None}, "missing or out of place: bias"),
        (None, {"W.codes": np.zeros((4, 32, 1, 1), np.uint8)}, r"W.codes is uint8 \[4, 32, 1, 1\]"),
        (None, {"W.terms": np.array([0, 2], np.uint8)}, "W.terms must rise from 0"),
        (None, {"bias": np.full((4, 32), np.nan, np.float32)}, "not a finite number"),
        (None, {"vocabulary": np.frombuffer(b"a\xff" * 900, np.uint8)}, "has 900 words"),
    ],
)
def test_impossible_contents(tmp_path, header, tensors, message):
    with pytest.raises(QtlError, match=f"bad.safetensors.*{message}"):
        qtl.load(rewritten(tmp_path / "bad.safetensors", header, tensors))


@pytest.mark.parametrize("size", [0, 5, 100, -1])
def test_a_truncated_file(tmp_path, size):
    (tmp_path / "cut").write_bytes(MODEL.read_bytes()[:size])
    with pytest.raises(QtlError, match="cut is truncated"):
        qtl.load(tmp_path / "cut")


def test_foreign_and_missing_files(tmp_path):
    save_file({"weight": np.zeros(3)}, tmp_path / "other")
    with pytest.raises(QtlError, match="not a qtl model"):
        qtl.load(tmp_path / "other")
    with pytest.raises(QtlError, match="no such model file"):
        qtl.load(tmp_path)


@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(place=st.integers(0, 1500), byte=st.sampled_from(b'019-."aF{\xff'))
def test_a_damaged_header_gives_an_error_or_a_score(tmp_path, place, byte):
    damaged = bytearray(MODEL.read_bytes())
    damaged[place] = byte
    (tmp_path / "damaged").write_bytes(damaged)
    try:
        assert np.isfinite(qtl.load(tmp_path / "damaged").score("a dog", "a man is running"))
    except QtlError as error:
        assert str(error)
