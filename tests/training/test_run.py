import csv
import json
import math
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from scipy import stats

import qtl
from qtl import Model, QtlError, Recipe, Settings
from qtl.backends.batched import batched
from qtl.backends.fused import Fused
from qtl.data.demo import Demo
from qtl.nn.quantizers import BWN, LSQ, TTQ, TWN
from qtl.runtime.format import read
from tests.parts import NORMS, QUANTIZERS, SMALL_DEMO, small


def tensors(settings, folder):
    return read(qtl.train(settings).save(folder)).tensors


@pytest.mark.parametrize("cell", ["childsum", "binary"])
def test_models_learn_the_demo_and_frozen_ones_less(cell):
    settings = Settings(model=Model(cell, hidden=48), quant=BWN(), data=Demo())
    trained = qtl.train(settings).metrics["test_pearson"]
    frozen = qtl.train(replace(settings, recipe=Recipe("frozen"))).metrics["test_pearson"]
    assert trained > 0.88
    assert trained > frozen + 0.03


@pytest.mark.parametrize(
    ("cell", "quant", "norm", "losses"),
    [
        ("childsum", "none", "off", [0.232379, 0.223203, 0.210120]),
        ("childsum", "bwn", "on", [0.232668, 0.223756, 0.212728]),
        ("binary", "none", "off", [0.236850, 0.221419, 0.213588]),
        ("binary", "twn", "activations", [0.236755, 0.221706, 0.214080]),
    ],
)
def test_the_first_steps_have_the_losses_that_they_had_in_0_2_0(cell, quant, norm, losses):
    choices = QUANTIZERS[quant], NORMS[norm], Recipe(epochs=3, batch_size=50), Demo(50, 10, 20)
    curves = qtl.train(Settings(Model(cell, 21), *choices)).curves
    assert [point["train_loss"] for point in curves] == pytest.approx(losses, abs=5e-6)


def test_a_seed_decides_the_run_and_torch_is_left_as_it_was():
    settings = small(quant=QUANTIZERS["tc_stochastic"], recipe={"word_dropout": 0.2, "epochs": 2})
    before = torch.get_rng_state(), torch.get_num_threads()
    first = qtl.train(settings)
    assert torch.equal(torch.get_rng_state(), before[0]) and torch.get_num_threads() == before[1]
    torch.rand(3)
    assert qtl.train(settings).model_file == first.model_file
    assert qtl.train(replace(settings, seed=1)).model_file != first.model_file


@pytest.mark.parametrize("kind", ["vector_dropout", "word_dropout", "head_dropout"])
def test_dropout_acts_in_training_and_not_in_scoring(kind):
    def still(**recipe):
        return qtl.train(small(recipe={"lr": 1e-30, **recipe})).curves[0]

    plain, dropped = still(), still(**{kind: 0.5})
    assert dropped["train_loss"] != plain["train_loss"]
    assert dropped["dev_loss"] == plain["dev_loss"]


@pytest.mark.parametrize("cell", ["childsum", "binary"])
def test_the_cell_that_a_gpu_runs_trains_as_the_kernels_do(cell, monkeypatch):
    settings = small(cell, layernorm=NORMS["activations"], recipe={"epochs": 2})
    with_kernels = qtl.train(settings)
    monkeypatch.setattr(Fused, "__call__", lambda self, *batch: batched(self.program, *batch))
    np.testing.assert_allclose(qtl.train(settings).predictions, with_kernels.predictions, atol=5e-3)


def test_the_saved_files_agree_with_each_other(tmp_path):
    seen = []
    result = qtl.train(small(quant=TWN(), recipe={"epochs": 3}), lambda *call: seen.append(call))
    file = result.save(tmp_path / "new" / "folder")
    metrics = json.loads(file.with_name("metrics.json").read_text())
    with file.with_name("predictions.tsv").open() as lines:
        header, *rows = csv.reader(lines, delimiter="\t")
    ids, gold, predicted = np.array(rows, float).T

    assert header == ["id", "gold", "predicted"]
    assert ids.tolist() == list(range(61, 81))
    assert metrics == result.metrics
    assert metrics["test_pearson"] == pytest.approx(stats.pearsonr(gold, predicted)[0], abs=1e-4)
    assert metrics["test_mse"] == pytest.approx(np.mean((gold - predicted) ** 2), abs=1e-5)
    assert metrics["file_bytes"] == file.stat().st_size
    assert metrics["file_bytes"] == sum(n for key, n in metrics.items() if key.startswith("bytes_"))
    assert seen == list(enumerate(result.curves, start=1))
    assert metrics["best_dev_pearson"] == max(point["dev_pearson"] for point in result.curves)


def test_the_epoch_that_is_best_on_dev_is_the_one_shipped():
    result = qtl.train(small(quant=BWN(), recipe={"epochs": 8, "lr": 0.3}))
    best = result.metrics["best_epoch"]
    stopped = qtl.train(small(quant=BWN(), recipe={"epochs": best, "lr": 0.3, "keep": "last"}))
    assert best < 8
    assert stopped.model_file == result.model_file


def test_paper_trains_all_but_the_quantized_matrices(tmp_path):
    early, late = (
        tensors(small(quant=BWN(), layernorm=NORMS["on"], recipe=recipe), tmp_path)
        for recipe in ({"matrices": "frozen", "epochs": n, "keep": "last"} for n in (1, 2))
    )
    changed = {name for name in early if not np.array_equal(early[name], late[name])}
    learners = {
        name
        for name in early
        if name.startswith("head") or name.endswith(("bias", "gain", "shift"))
    }
    assert changed == learners


@pytest.mark.parametrize("matrices", ["frozen", "quantized_after"])
def test_full_precision_is_the_same_under_each_recipe(matrices):
    other = qtl.train(small(recipe={"matrices": matrices}))
    assert other.model_file == qtl.train(small()).model_file


def test_ptq_quantizes_what_full_precision_learned(tmp_path):
    floats = tensors(small(), tmp_path)["cell.W.values"]
    after = tensors(small(quant=BWN(), recipe={"matrices": "quantized_after"}), tmp_path)
    signs = np.packbits(floats >= 0, axis=-1, bitorder="little")
    np.testing.assert_array_equal(after["cell.W.codes"][:, :, 0], signs)
    np.testing.assert_allclose(
        after["cell.W.scales"][0, ..., 0], np.abs(floats).mean(-1), rtol=1e-5
    )


def test_the_curves_of_the_codes():
    """Frozen weights are uniform on ±b: TWN zeroes 35% of them, and BWN is off by a half."""
    wide = {"hidden": 100, "recipe": {"matrices": "frozen"}}
    (ternary,), (binary,) = (qtl.train(small(quant=q, **wide)).curves for q in (TWN(), BWN()))
    assert ternary["flipped_share"] == binary["flipped_share"] == binary["zero_share"] == 0
    assert ternary["zero_share"] == pytest.approx(0.35, abs=0.01)
    assert binary["quantization_error"] == pytest.approx(0.5, abs=0.01)


def test_the_flipped_share_is_of_the_codes_that_changed_in_the_epoch(tmp_path):
    runs = [small(quant=BWN(), recipe={"epochs": n, "keep": "last"}) for n in (1, 2)]
    early, late = (tensors(run, tmp_path) for run in runs)
    flips = sum(np.bitwise_count(early[k] ^ late[k]).sum() for k in early if k.endswith(".codes"))
    assert flips > 0
    assert qtl.train(runs[1]).curves[1]["flipped_share"] == pytest.approx(flips / (84 * (37 + 21)))


@pytest.mark.parametrize("quant", ["none", "bwn", "absmean", "lsq4"])
def test_a_run_that_turns_nan_says_so(quant):
    with pytest.raises(QtlError, match="turned NaN"):
        qtl.train(small(quant=QUANTIZERS[quant], recipe={"lr": 1e38, "epochs": 3}))


@pytest.mark.parametrize("task", ["relatedness", "entailment"])
@pytest.mark.parametrize("quant", ["none", "bwn"])
def test_a_run_whose_predictions_are_all_but_constant_fails(quant, task):
    with pytest.raises(QtlError, match="all but constant on the dev split"):
        qtl.train(small(quant=QUANTIZERS[quant], recipe={"lr": 1e5}, data=Demo(task=task)))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: Recipe(epochs=0), "recipe.epochs must be a whole number from 1"),
        (lambda: Recipe(lr=math.nan), "recipe.lr"),
        (lambda: Recipe(optimizer="sgd"), "adagrad, adamw"),
        (lambda: Recipe(extra_per_epoch=5), "set both or neither"),
        (lambda: Model(cell="lstm"), "childsum, binary"),
        (lambda: Settings(quant="bwn"), "quant must be an instance of"),
        (lambda: Settings(device="cuda:99"), "Choose from .'cpu'"),
        (small(quant=TTQ(), recipe={"matrices": "quantized_after"}).check, "TTQ learns its levels"),
        (small(quant=LSQ(), recipe={"matrices": "frozen"}).check, "LSQ learns its levels"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(QtlError, match=message):
        make()


def test_training_imports_neither_hydra_nor_mlflow():
    code = f"""
import sys, qtl
from qtl.data.demo import Demo
qtl.train(qtl.Settings(data={SMALL_DEMO}, recipe=qtl.Recipe(epochs=1)))
print(sorted({{"hydra", "omegaconf", "mlflow", "torch"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "['torch']\n"


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs SICK")
def test_a_one_bit_model_of_sick_learns_and_fits_in_200_000_bytes():
    from qtl.data.vectors import Vectors

    settings = Settings(quant=BWN(), vectors=Vectors(bits=1), recipe=Recipe(epochs=3))
    metrics = qtl.train(settings).metrics
    assert metrics["best_dev_pearson"] > 0.8
    assert metrics["file_bytes"] <= 200_000
