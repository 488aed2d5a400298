"""Starting from a finished run, and looking inside one."""

import csv
from dataclasses import replace

import numpy as np
import pytest
import torch

import qtl
from qtl import QtlError
from qtl.data.vectors import Vectors
from qtl.nn.quantizers import BWN, TWN, Even
from tests.parts import NORMS, SMALL_DEMO, small


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    result = qtl.train(small(recipe={"epochs": 6, "lr": 0.1}, vectors=Vectors(lr=0.01)))
    return result, result.save(tmp_path_factory.mktemp("run")).parent


def test_a_warm_start_begins_where_the_run_ended(trained):
    result, folder = trained
    still = qtl.train(small(recipe={"init": folder, "lr": 1e-30}, seed=5))
    np.testing.assert_allclose(still.predictions, result.predictions, atol=1e-6)


def test_the_starting_weights_are_part_of_the_signature(tmp_path):
    def digest(folder, seed):
        qtl.train(small(seed=seed)).save(tmp_path / folder)
        return small(recipe={"init": tmp_path / folder}).inputs_digest()

    assert digest("a", 0) == digest("b", 0) != digest("a", 1)


def test_a_warm_start_may_add_a_norm_a_quantizer_and_another_task(trained):
    choices = {
        "quant": BWN(),
        "layernorm": NORMS["on"],
        "data": replace(SMALL_DEMO, task="entailment"),
    }
    network = qtl.train(small(recipe={"init": trained[1], "lr": 1e-30}, **choices)).network
    assert torch.equal(network.cell.U.weight, trained[0].network.cell.U.weight)


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"hidden": 22}, r"cell.U of shape \[3, 21, 21\], and this model has \[3, 22, 22\]"),
        ({"cell": "gru"}, "cell.U of shape .* has none"),
        ({"data": replace(SMALL_DEMO, seed=1)}, "other word vectors"),
    ],
)
def test_a_start_that_does_not_fit_is_refused(trained, choices, message):
    with pytest.raises(QtlError, match=message):
        small(recipe={"init": trained[1]}, **choices).inputs_digest()
    with pytest.raises(QtlError, match="no folder of a finished run"):
        small(recipe={"init": "."}).inputs_digest()


def test_ptq_from_a_finished_run_gives_the_file_that_training_would(tmp_path):
    recipe, vectors = {"matrices": "quantized_after", "epochs": 3}, Vectors(bits=2, lr=0.01)
    settings = small(quant=TWN(), quant_for={"head": Even(4)}, recipe=recipe, vectors=vectors)
    whole = qtl.train(settings)
    for earlier in settings.before_quantizing(), replace(settings, quant=BWN()):
        qtl.train(earlier).save(tmp_path)
        reused = qtl.train(settings, trained=tmp_path)
        assert (reused.model_file, reused.metrics) == (whole.model_file, whole.metrics)


@pytest.mark.parametrize("norm", NORMS)
def test_a_finished_run_loads_as_a_torch_module(norm, tmp_path):
    settings = small(quant=TWN(), layernorm=NORMS[norm], vectors=Vectors(bits=2))
    result, trees = qtl.train(settings), settings.dataset().trees[:6]
    result.save(tmp_path)
    network, floats = qtl.load_network(tmp_path), qtl.load_network(tmp_path, floats=True)
    torch.testing.assert_close(network(trees), result.network(trees))
    torch.testing.assert_close(network.cell.W.weight, result.network.cell.W())
    assert torch.equal(floats.cell.W.weight, result.network.cell.W.weight)


def test_the_dev_examples_come_worst_first(trained):
    with (trained[1] / "dev_examples.tsv").open() as lines:
        rows = list(csv.DictReader(lines, delimiter="\t"))
    data = small().dataset()
    model, trees = (
        qtl.load(trained[1] / "model.safetensors"),
        dict(zip(data.texts, data.trees, strict=True)),
    )
    errors = [abs(float(row["gold"]) - float(row["predicted"])) for row in rows]
    assert len(rows) == len(data.dev) and errors == sorted(errors, reverse=True)
    for row in rows:
        score = model.score(trees[row["sentence1"]], trees[row["sentence2"]])
        assert float(row["predicted"]) == pytest.approx(score, abs=1e-4)
