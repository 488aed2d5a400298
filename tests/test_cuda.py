"""What only a GPU can show. Without one, these tests are skipped."""

from copy import deepcopy
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
import torch

import qtl
from qtl.data.vectors import Vectors
from qtl.kernels.schedule import plan, plant
from qtl.nn.cells import CELLS
from qtl.nn.tuned import tuned
from tests.parts import NORMS, QUANTIZERS, VOCABULARY, awkward_trees, small
from tests.runtime.test_model import check

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")


def cell_and_batch(name, norm):
    torch.manual_seed(0)
    cell = CELLS[name](19, 11, QUANTIZERS["twn"], NORMS[norm])
    trees = awkward_trees(cell.shape, seed=0)
    batch = plan(plant(trees, VOCABULARY), np.arange(len(trees), dtype=np.int32))
    return cell, torch.randn(len(batch.words), 19), batch


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", CELLS)
def test_outputs_and_gradients_are_the_cpus(name, norm):
    cell, x, batch = cell_and_batch(name, norm)
    on_gpu = deepcopy(cell).cuda()
    cpu, gpu = (
        (roots, *torch.autograd.grad(roots.square().sum(), [*owner.parameters()]))
        for owner, roots in ((cell, tuned(cell, x, batch)), (on_gpu, on_gpu(x.cuda(), batch)))
    )
    for wanted, got in zip(cpu, gpu, strict=True):
        assert (got.cpu() - wanted).abs().max() <= 1e-6 + 1e-4 * wanted.abs().max()


@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", CELLS)
def test_the_host_never_waits_in_the_walk_or_its_gradient(name, norm, monkeypatch):
    def heights(bounds):
        torch.cuda.set_sync_debug_mode("error")
        return pairwise(bounds)

    cell, x, batch = cell_and_batch(name, norm)
    monkeypatch.setattr("qtl.nn.cells.pairwise", heights)
    try:
        roots = cell.cuda()(x.cuda(), batch)
        roots.sum().backward()
        with pytest.raises(RuntimeError, match="synchroniz"):
            roots.cpu()
    finally:
        torch.cuda.set_sync_debug_mode("default")


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", QUANTIZERS)
@pytest.mark.parametrize("cell", CELLS)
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
