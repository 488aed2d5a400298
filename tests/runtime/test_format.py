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
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors
from qtl.nn.quantizers import BWN
from qtl.runtime.contents import compressed
from tests.parts import small

RELEASED = Path(__file__).parent / "released"
MODEL = RELEASED / "format1-childsum.safetensors"


@pytest.mark.parametrize("file", sorted(RELEASED.glob("*.safetensors")), ids=lambda file: file.stem)
def test_released_files_still_give_their_scores(file):
    """These were trained on the synthetic demo data. Never write them again: add new ones."""
    *pairs, wanted = zip(*json.loads(file.with_suffix(".json").read_text()), strict=True)
    scores = qtl.load(file).score_many(zip(*pairs, strict=True))
    np.testing.assert_allclose(scores, wanted, atol=1e-4)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    run = small(quant=BWN(), trees=Balanced(), vectors=Vectors(bits=1))
    return qtl.train(run).save(tmp_path_factory.mktemp("model"))


def rewritten(file, header=None, tensors=None, program=None):
    with safe_open(file, "numpy") as opened:
        description = json.loads(opened.metadata()["qtl"]) | (header or {})
    if program:
        description["program"] |= program(description["program"])
    kept = {name: t for name, t in (load_file(file) | (tensors or {})).items() if t is not None}
    save_file(kept, "bad.safetensors", {"qtl": json.dumps(description)})
    return "bad.safetensors"


@pytest.mark.parametrize(
    ("header", "tensors", "message"),
    [
        ({"format": 3, "novelty": 1}, None, "has format 3.*Upgrade qtl"),
        ({"score_range": [5, 1]}, None, "score_range"),
        ({"labels": ["a", "b"]}, None, "outputs are wrong"),
        ({"threshold": 2}, None, "two sides"),
        ({"groups": {"cell.W": 5}}, None, "cell.W.scales is"),
        (None, {"cell.bias": None}, "'cell.bias' is missing"),
        (None, {"cell.W.codes": np.zeros((4, 21, 1, 1), np.uint8)}, r"is uint8 \[4, 21, 1, 1\]"),
        (None, {"cell.W.terms": np.array([0, 2], np.uint8)}, "W.terms must rise from 0"),
        (None, {"cell.bias": np.full((4, 21), np.nan, np.float32)}, "not a finite number"),
        (None, {"vocabulary": compressed(b"a\xff" * 900)}, "has 900 words"),
        (None, {"extra": np.zeros(1)}, "out of place"),
    ],
)
def test_impossible_contents(model, header, tensors, message):
    with pytest.raises(QtlError, match=f"bad.safetensors.*{message}"):
        qtl.load(rewritten(model, header, tensors))


def with_h(*ops):
    """The leaf's h passes through these, each of which takes the one before it."""

    def change(program):
        listed, last = [*program["ops"]], program["leaf"][0]
        for name, arity, *arguments in ops:
            listed.append([name, [last] * arity, *arguments])
            last = len(listed) - 1
        return {"ops": listed, "leaf": [last, program["leaf"][1]]}

    return change


@pytest.mark.parametrize(
    ("program", "message"),
    [
        (with_h(("__import__", 1)), "is no operation"),
        (with_h(("tanh", 2)), "is no operation"),
        (with_h(("parameter", 0, "cell.bias", 4, 21)), "out of bounds"),
        (with_h(("project", 1, "cell.U", 2, 2, 0, 21, 0), ("gate", 1, 0)), "out of bounds"),
        (with_h(("project", 1, "cell.U", 0, 1, 1, 21, 0), ("gate", 1, 0)), "out of bounds"),
        (with_h(("state", 0, 5, 0, 21)), "a value for each child"),
        (with_h(("constant", 0, 1.0, 10**9)), "from 1 to 16,384 units"),
        (with_h(*[("tanh", 1)] * 5000), "more than 2,000 operations"),
        (lambda program: {"ops": [["tanh", [0]], *program["ops"]]}, "damaged"),
    ],
)
def test_a_bad_list_of_operations_is_refused_before_any_kernel(
    model, program, message, monkeypatch
):
    monkeypatch.setattr("qtl.engine.workspace.compile_loops", None)
    with pytest.raises(QtlError, match=f"bad.safetensors.*{message}"):
        qtl.load(rewritten(model, program=program))


def test_the_files_operations_are_what_runs(model):
    changed = qtl.load(rewritten(model, program=with_h(("tanh", 1)))).embed(["dog"])
    np.testing.assert_allclose(changed, np.tanh(qtl.load(model).embed(["dog"])), atol=1e-6)


@pytest.mark.parametrize("value", [None, "1", [], {}, -1, 1e400, True])
def test_any_field_of_any_type_gives_an_error_or_a_score(model, value):
    for file in model, RELEASED / "format1-binary-layernorm.safetensors":
        with safe_open(file, "numpy") as opened:
            fields = json.loads(opened.metadata()["qtl"])
        for name in fields:
            error_or_score(rewritten(file, {name: value}))
        for name in fields.get("program", ()):
            error_or_score(rewritten(file, program=lambda _, name=name: {name: value}))


def error_or_score(file):
    try:
        model = qtl.load(file, trees="balanced", unknown="zeros")
        assert np.isfinite(model.score("a dog", "a man is running"))
    except QtlError as error:
        assert str(error)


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
@given(place=st.integers(0, 3800), byte=st.sampled_from(b'019-."aF{\xff'))
def test_a_damaged_header_gives_an_error_or_a_score(model, tmp_path, place, byte):
    damaged = bytearray(model.read_bytes())
    damaged[place] = byte
    (tmp_path / "damaged").write_bytes(damaged)
    error_or_score(tmp_path / "damaged")
