"""The ablations: a quantizer for each matrix, groups, activation bits, and learned vectors."""

from dataclasses import replace

import numpy as np
import pytest
import torch

import qtl
from qtl import QtlError
from qtl.data.trees import Balanced
from qtl.data.vectors import Pieces, Vectors
from qtl.nn.quantizers import BWN, LSQ, TTQ, TWN, BinaryConnect, Even, FullPrecision
from qtl.nn.readouts import Residual, Root
from qtl.nn.tracing import Activations
from qtl.training.build import build
from qtl.training.tasks import task_of
from qtl.training.trainer import Trainer
from tests.parts import NORMS, small
from tests.runtime.test_model import Uneven, check


def loaded(settings, folder):
    check(settings, folder)
    return qtl.load(folder / "model.safetensors", unknown="zeros")


def levels_in_a_row(matrices):
    return max(len(np.unique(row)) for row in matrices.reshape(-1, matrices.shape[-1]))


def test_each_matrix_and_the_head_have_their_own_quantizer(tmp_path):
    named = {"U": TWN(), "U_f": FullPrecision(), "head": LSQ(2)}
    settings = small(quant=BWN(), quant_for=named)
    found = {name: levels_in_a_row(w) for name, w in loaded(settings, tmp_path).matrices().items()}
    assert (found.pop("W"), found.pop("U"), found.pop("U_f")) == (2, 3, 21)
    assert len(found) == 3 and all(2 <= count <= 4 for count in found.values())
    metrics = qtl.train(settings).metrics
    assert metrics["cell_bits"] == 21 * (4 * 37 + 2 * 3 * 21 + 32 * 21 + 32 * 4)
    assert metrics["bytes_head"] < qtl.train(small()).metrics["bytes_head"] / 3


class InSevens(qtl.Quantizer):
    """It fails on any matrix whose columns do not come in sevens."""

    bits = 1

    def encode(self, w):
        return (w.unflatten(-1, (-1, 7)) > 0).flatten(-2), w.new_tensor([-0.1, 0.1])


def test_the_contract_is_tried_on_the_models_own_shapes():
    small(quant_for={"U": InSevens()}).check()
    with pytest.raises(QtlError, match=r"a quantizer fails.*37.*test_options.py, line"):
        small(quant=InSevens()).check()


@pytest.mark.parametrize("cell", ["childsum", "binary"])
def test_each_group_has_its_own_levels(cell, tmp_path):
    settings = small(cell, quant=BWN(group=10))
    network, matrices = qtl.train(settings).network, loaded(settings, tmp_path).matrices()
    for name in "W", "U":
        groups = getattr(network.cell, name).weight.detach().split(10, -1)
        wanted = torch.cat([w.sign() * w.abs().mean(-1, keepdim=True) for w in groups], -1)
        np.testing.assert_allclose(matrices[name], wanted, atol=1e-6)
    check(small(cell, quant=Uneven(group=16), layernorm=NORMS["on"]), tmp_path)


@pytest.mark.parametrize("bits", [8, 4])
def test_the_input_of_a_product_is_rounded_with_one_scale(bits, tmp_path):
    settings = small("binary", quant=BWN(), activations=Activations(bits))
    model, data = qtl.load(qtl.train(settings).save(tmp_path)), settings.dataset()
    x, top = data.vectors[data.vocabulary.split("dog")[0]], 2 ** (bits - 1) - 1
    rounded = np.round(x / np.abs(x).max() * top) * np.abs(x).max() / top
    c = model.matrices()["W"][0] @ rounded + model.contents.tensors["cell.bias"][0]
    np.testing.assert_allclose(model.states(qtl.Tree(["dog"], [0]))[0, 1], c, atol=1e-5)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("bits", [8, 4])
def test_rounded_activations_train_and_score_alike(bits, norm):
    settings = small(quant=TWN(), layernorm=NORMS[norm], activations=Activations(bits))
    result, data = qtl.train(settings), settings.dataset()
    scores = result.network([data.trees[n] for n in data.test.pairs.ravel()], ("score",))["score"]
    errors = np.abs(1 + 4 * scores[:, 0].detach().numpy() - result.predictions)
    assert np.median(errors) < 1e-5 and errors.max() < 0.05
    assert result.model_file != qtl.train(replace(settings, activations=Activations())).model_file


def test_learned_levels_do_not_decay():
    """Under AdamW, decay alone would bring each θ back to 0 from one step to the next."""
    recipe = {"optimizer": "adamw", "lr": 0.01, "weight_decay": 100, "batch_size": 5}
    settings = small(quant=TTQ(), recipe=recipe)
    task = task_of(settings.dataset())
    torch.manual_seed(0)
    network = build(settings, task)
    Trainer(network, task, settings).epoch(1)
    assert network.cell.W.weight.abs().max() < 0.02
    assert max(theta.abs().max() for theta in network.cell.W.quants.parameters()) > 0.02


@pytest.mark.parametrize(
    "choices",
    [
        {"vectors": Vectors(lr=0.05)},
        {"vectors": Vectors(bits=2, lr=0.05), "readout": Residual()},
        {"vectors": Vectors(lr=0.05), "quant_for": {"vectors": TWN()}, "readout": Root(True)},
        {"vectors": Pieces(bits=1, width=16, pieces=900, lr=0.05), "readout": Residual()},
    ],
    ids=["floats", "two bits", "ternary", "pieces"],
)
def test_learned_vectors_reach_the_file_and_only_those_of_training_move(choices, tmp_path):
    settings = small(hidden=None, trees=Balanced(), **choices)
    frozen = replace(settings, vectors=replace(settings.vectors, lr=0))
    tables = [loaded(each, tmp_path).contents.word_vectors() for each in (settings, frozen)]
    data = settings.dataset()
    words = {word for n in data.train.pairs.ravel() for word in data.trees[n].words}
    rows = {row for word in words for row in data.vocabulary.split(word)}
    floats = qtl.train(settings).network.words.floats().numpy()
    assert set(np.flatnonzero((floats != data.vectors).any(1))) == rows - {0}
    in_file = set(np.flatnonzero((tables[0] != tables[1]).any(1)))
    assert in_file <= rows
    assert len(in_file) > 0.9 * len(rows)  # rounding may hide a small move


def test_a_model_of_pieces_reads_any_text(tmp_path):
    choices = {"vectors": Pieces(bits=1, width=16, pieces=900), "readout": Residual()}
    settings = small(hidden=None, quant=BWN(), trees=Balanced(), **choices)
    model = qtl.load(qtl.train(settings).save(tmp_path))
    texts = ["How do I reset my password?", "我想重置密码", "Как дела", "🙂", "4111 1111"]
    assert model.unknown_words(texts) == []
    assert len(np.unique(model.embed(texts).round(3), axis=0)) == len(texts)


def test_the_residual_penalty_keeps_the_trees_share_small():
    def share(penalty):
        settings = small(hidden=None, readout=Residual(penalty), recipe={"epochs": 4})
        network, trees = qtl.train(settings).network, settings.dataset().trees[:20]
        return network(trees, ("penalty",))["penalty"].mean().item() / penalty

    assert share(10) < share(1e-6) / 5


@pytest.mark.parametrize(
    ("choices", "message"),
    [
        ({"quant_for": {"V": BWN()}}, "quant_for.V: this model has W, U, U_f, head, vectors"),
        ({"quant": TWN(), "quant_for": dict.fromkeys(["W", "U", "U_f"], BWN())}, "no effect"),
        ({"quant": BinaryConnect(group=8)}, "no scale for each row"),
        ({"quant": FullPrecision(group=8)}, "no scale for each row"),
        ({"quant": BWN(group=0)}, "quant.group must be 1 or more"),
        ({"quant_for": {"vectors": LSQ()}}, "computes a scale for each row"),
        ({"quant_for": {"vectors": Uneven()}}, "need even levels"),
        ({"quant_for": {"vectors": Even()}, "vectors": Vectors(bits=1)}, "not both"),
        ({"readout": Residual()}, "model.hidden must be their width, 37, or null"),
    ],
)
def test_choices_without_effect_are_refused(choices, message):
    with pytest.raises(QtlError, match=message):
        small(**choices).check()
