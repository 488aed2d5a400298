"""What only a GPU can show. Without one, these tests are skipped."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch

import qtl
from qtl.data.vectors import Vectors
from tests.nn.test_cells import TREE_CELLS, network_of
from tests.parts import NORMS, QUANTIZERS, awkward_trees, small
from tests.runtime.test_model import check

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def network_and_batch(cell, norm):
    torch.manual_seed(0)
    network = network_of(small(cell, quant=QUANTIZERS["twn"], layernorm=NORMS[norm]))
    return network, network.plan(awkward_trees(network.program.shape, seed=0))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("cell", TREE_CELLS)
def test_outputs_and_gradients_are_the_cpus(cell, norm):
    def with_gradients(network):
        logits = network(batch)["logits"]
        return logits, *torch.autograd.grad(logits.square().sum(), [*network.parameters()])

    network, batch = network_and_batch(cell, norm)
    for wanted, got in zip(
        with_gradients(network), with_gradients(deepcopy(network).cuda()), strict=True
    ):
        assert (got.cpu() - wanted).abs().max() <= 1e-6 + 1e-4 * wanted.abs().max()


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", QUANTIZERS)
@pytest.mark.parametrize("cell", TREE_CELLS)
def test_its_file_scores_the_same_on_the_cpu(cell, quant, norm, tmp_path):
    choices = {"quant": QUANTIZERS[quant], "layernorm": NORMS[norm], "device": "cuda"}
    for bits in (32, 1):
        check(small(cell, vectors=Vectors(bits=bits), recipe={"lr": 0.1}, **choices), tmp_path)


@pytest.mark.parametrize(
    "recipe",
    [
        {},
        {"matrices": "frozen"},
        {"matrices": "quantized_after"},
        {"optimizer": "adamw", "schedule": "one_cycle", "lr": 3e-3},
    ],
    ids=str,
)
def test_a_run_follows_the_cpus(recipe):
    settings = small(quant=QUANTIZERS["bwn"], recipe=recipe | {"epochs": 2})
    cpu, gpu = (qtl.train(replace(settings, device=device)) for device in ("cpu", "cuda"))
    np.testing.assert_allclose(gpu.predictions, cpu.predictions, atol=2e-2)


def test_dropout_acts():
    def loss(**dropouts):
        return qtl.train(small(recipe=dropouts, device="cuda")).curves[0]["train_loss"]

    assert abs(loss(vector_dropout=0.5, word_dropout=0.5, head_dropout=0.5) - loss()) > 1e-4
