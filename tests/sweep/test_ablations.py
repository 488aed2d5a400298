"""A quantizer for each matrix, fields that no file has, warm starts, and quantizing afterwards."""

from pathlib import Path

import pytest

from qtl.nn.quantizers import BWN, LSQ, TWN
from qtl.sweep.options import settings_for
from qtl.tracking.history import load_runs
from qtl.training.trainer import Trainer


def model(folder):
    return Path(folder, "model.safetensors").read_bytes()


@pytest.fixture
def epochs(monkeypatch):
    """The number of each epoch that is trained."""
    trained, epoch = [], Trainer.epoch
    monkeypatch.setattr(Trainer, "epoch", lambda self, n: trained.append(n) or epoch(self, n))
    return trained


def test_fields_and_places_need_no_plus():
    typed = "quant=bwn quant.group=4 quant_for.U=lsq2 quant_for.U.group=8 activations.bits=8"
    settings = settings_for(typed.split())
    assert (settings.quant, settings.activations.bits) == (BWN(group=4), 8)
    assert repr(settings.quant_for) == repr({"U": LSQ(2, group=8)})


@pytest.mark.parametrize("text", ["quant_for: {W: twn}", "defaults: [/quant@quant_for.W: twn]"])
def test_a_file_may_name_a_quantizer_and_the_command_line_another(tmp_path, text):
    (tmp_path / "experiment").mkdir()
    (tmp_path / "experiment/mine.yaml").write_text(f"# @package _global_\n{text}")
    assert type(settings_for(["experiment=mine"], tmp_path).quant_for["W"]) is TWN
    assert (
        type(settings_for(["experiment=mine", "quant_for.W=bwn"], tmp_path).quant_for["W"]) is BWN
    )


def test_a_quantizer_for_one_matrix_is_swept_and_recorded_by_name(run):
    Path("mine/quant/own.yaml").write_text("_target_: qtl.nn.quantizers.TWN\nthreshold: 0.4")
    output = run("-m", "quant_for.W=bwn,own", "quant_for.head=lsq4", "quant_for.W.group=8")
    assert "quant_for.W=own: dev" in output
    runs = load_runs().set_index("params.quant_for.W")
    assert runs["params.quant_for.W.threshold"]["own"] == "0.4"
    assert runs.changed["bwn"].startswith("quant_for.W=bwn quant_for.head=lsq4 ")
    assert "quant_for.W.group=8" in runs.changed["bwn"]
    assert runs["metrics.cell_bits"]["bwn"] < runs["metrics.cell_bits"]["own"]


def test_a_warm_start_is_known_by_its_weights_whether_from_a_folder_or_an_id(run):
    run("hydra.run.dir=floats")
    (run_id,) = load_runs().run_id
    run("quant=bwn", "recipe.init=floats")
    assert "recipe.init=floats" in load_runs().changed[0]
    assert "1 skipped" in run("quant=bwn", f"recipe.init={run_id}")
    run("seed=1", "hydra.run.dir=floats")
    assert "1 finished" in run("quant=bwn", "recipe.init=floats")
    output = run("quant=bwn", "recipe.init=floats", "hydra.run.dir=floats", status=1)
    assert "recipe.init=floats is a folder that this command would replace" in output


def test_quantizing_afterwards_trains_once_and_gives_the_same_file(run, epochs):
    run("-m", "recipe=ptq", "quant=bwn,twn,bc", "hydra.sweep.dir=grid")
    assert epochs == [1, 2]
    run("recipe=ptq", "quant=twn", "rerun=true", "hydra.run.dir=alone")
    assert epochs == [1, 2] * 2
    assert model("alone") == model("grid/1")

    run("seed=1")
    run("seed=1", "recipe=ptq", "quant_for.U=twn")
    assert epochs == [1, 2] * 3
    run("seed=1", "recipe=ptq", "quant=twn", "recipe.lr=0.03")
    assert epochs == [1, 2] * 4
