"""The batched cells and their kernels, held to the recursive statement."""

import random

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.kernels.schedule import plan, plant
from qtl.nn.cells import CELLS
from qtl.nn.tuned import tuned
from tests.nn import plain
from tests.parts import NORMS, QUANTIZERS, VOCABULARY, awkward_trees, random_tree


def schedule(trees):
    return plan(plant(trees, VOCABULARY), np.arange(len(trees), dtype=np.int32))


def check(name, quant, norm, trees, inputs=19, hidden=11):
    torch.manual_seed(0)
    cell = CELLS[name](inputs, hidden, QUANTIZERS[quant], NORMS[norm]).eval()
    for key, parameter in cell.named_parameters():
        if not key.endswith("weight"):
            parameter.detach().add_(0.1 * torch.randn_like(parameter))
    vectors = 0.5 * torch.randn(1 + len(VOCABULARY.words), inputs)
    vectors[0] = 0
    upstream, batch = torch.randn(len(trees), hidden), schedule(trees)

    def outputs_and_gradients(roots):
        loss = (roots * upstream).sum()
        return roots.float(), *torch.autograd.grad(
            loss, [*cell.parameters()], materialize_grads=True
        )

    expected = outputs_and_gradients(getattr(plain, name)(cell, norm, vectors, trees))
    for roots in cell(vectors[batch.words], batch), tuned(cell, vectors[batch.words], batch):
        for got, wanted in zip(outputs_and_gradients(roots), expected, strict=True):
            assert got.shape == wanted.shape
            assert (got - wanted).abs().max() <= 1e-6 + 1e-4 * wanted.abs().max()


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", QUANTIZERS)
@pytest.mark.parametrize("name", CELLS)
def test_outputs_and_gradients(name, quant, norm):
    check(name, quant, norm, awkward_trees(CELLS[name].shape, seed=f"{quant} {norm}"))


@settings(max_examples=25)
@given(
    name=st.sampled_from(list(CELLS)),
    norm=st.sampled_from(list(NORMS)),
    inputs=st.integers(1, 70),
    hidden=st.integers(4, 70),
    sizes=st.lists(st.integers(1, 9), min_size=1, max_size=5),
)
def test_any_sizes(name, norm, inputs, hidden, sizes):
    rng = random.Random(hidden)
    trees = [random_tree(CELLS[name].shape, size, rng) for size in sizes]
    check(name, "none", norm, trees, inputs, hidden)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", CELLS)
def test_a_batch_of_single_words(name, norm):
    check(name, "bwn", norm, [random_tree(CELLS[name].shape, 1, random.Random(0))])


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("name", CELLS)
def test_the_walk_never_reads_from_its_device(name, norm):
    """Tensors on the meta device have no values: whatever would make a GPU wait raises there."""
    cell = CELLS[name](5, 4, QUANTIZERS["twn"], NORMS[norm]).to("meta")
    batch = schedule(awkward_trees(cell.shape, seed=0))
    roots = cell(torch.empty(len(batch.words), 5, device="meta"), batch)
    roots.sum().backward()
    assert roots.shape == (8, 4)
    assert all(parameter.grad is not None for parameter in cell.parameters())


@pytest.mark.parametrize(
    ("name", "quant", "norm", "bits"),
    [
        ("childsum", "none", "off", 8_659_200),
        ("childsum", "bwn", "off", 289_200),
        ("childsum", "twn", "off", 559_200),
        ("childsum", "bc", "on", 366_000),
        ("childsum", "tc", "on", 636_000),
        ("childsum", "bc", "activations", 366_000),
        ("binary", "none", "off", 10_113_600),
        ("binary", "bwn", "off", 348_600),
        ("binary", "bwn", "on", 415_800),
    ],
)
def test_bits_are_the_studys(name, quant, norm, bits):
    assert CELLS[name](300, 150, QUANTIZERS[quant], NORMS[norm]).bits() == bits
