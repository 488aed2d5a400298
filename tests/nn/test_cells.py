"""The torch form, the kernels and the runtime, each held to the recursive statement."""

import random
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from qtl.backends.batched import batched
from qtl.data.demo import Demo
from qtl.data.vectors import Vectors
from qtl.nn.cells import CELLS
from qtl.nn.readouts import Residual
from qtl.runtime.model import LoadedModel
from qtl.training.build import build
from qtl.training.export import export, round_head, table_tensors
from qtl.training.tasks import task_of
from tests.nn.plain import Plain
from tests.parts import NORMS, QUANTIZERS, SMALL_DEMO, awkward_trees, random_tree, small

OUTPUTS = "sentence", "logits"
TREE_CELLS = "childsum", "binary", "gru"


def network_of(run):
    return build(run, task_of(run.dataset()))


def check(cell, quant, norm, trees, width=37, hidden=21, residual=False):
    choices = {"quant": QUANTIZERS[quant], "layernorm": NORMS[norm], "vectors": Vectors(lr=1.0)}
    choices |= {"readout": Residual()} if residual else {}
    hidden = None if residual or cell == "bag" else hidden
    run = small(cell, hidden, data=replace(SMALL_DEMO, width=width), **choices)
    torch.manual_seed(0)
    network, vocabulary = network_of(run).eval(), run.dataset().vocabulary
    for key, parameter in network.named_parameters():
        if not key.endswith("weight"):
            parameter.detach().add_(0.1 * torch.randn_like(parameter))
    round_head(network)

    def vector(word):
        (row,) = vocabulary.split(word)
        return network.words.weight[row] * (row > 0)

    plain = Plain(network, vector, norm, residual)
    sentences = torch.stack([plain.sentence(cell, tree) for tree in trees])
    logits = torch.stack([*map(plain.logits, sentences[::2], sentences[1::2])])
    upstream = torch.randn(sentences.shape), torch.randn(logits.shape)

    def with_gradients(*outputs):
        loss = sum((each * d).sum() for each, d in zip(outputs, upstream, strict=True))
        gradients = torch.autograd.grad(loss, [*network.parameters()], materialize_grads=True)
        return *(each.float() for each in outputs), *(each.to_dense() for each in gradients)

    expected, batch = with_gradients(sentences, logits), network.plan(trees)
    in_torch = batched(network.program, batch, network.inputs(batch, network.encoded()), OUTPUTS)
    for outputs in in_torch, network(batch, OUTPUTS):
        for got, wanted in zip(with_gradients(*outputs.values()), expected, strict=True):
            assert got.shape == wanted.shape
            assert (got - wanted).abs().max() <= 1e-5 + 3e-4 * wanted.abs().max()

    contents = export(network, task_of(run.dataset()), table_tensors(network.words), None)
    model = LoadedModel(contents, unknown="zeros")
    scores = logits.detach().softmax(1) @ torch.arange(1.0, 6.0).double()
    np.testing.assert_allclose(model.embed(trees), sentences.detach(), atol=5e-4)
    np.testing.assert_allclose(
        model.score_many(zip(trees[::2], trees[1::2], strict=True)), scores, atol=1e-4
    )


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", QUANTIZERS)
@pytest.mark.parametrize("cell", TREE_CELLS)
def test_outputs_and_gradients(cell, quant, norm):
    check(cell, quant, norm, awkward_trees(CELLS[cell].shape, seed=f"{quant} {norm}"))


@pytest.mark.parametrize("residual", [False, True])
@pytest.mark.parametrize("cell", CELLS)
def test_each_readout(cell, residual):
    trees = awkward_trees(CELLS[cell].shape, seed=1)
    check(cell, "none" if cell == "bag" else "bwn", "off", trees, residual=residual)


@settings(max_examples=12)
@given(
    cell=st.sampled_from(TREE_CELLS),
    norm=st.sampled_from(list(NORMS)),
    width=st.integers(2, 70),
    hidden=st.integers(4, 70),
    sizes=st.lists(st.integers(1, 9), min_size=1, max_size=3),
)
def test_any_sizes(cell, norm, width, hidden, sizes):
    rng = random.Random(hidden)
    trees = [random_tree(CELLS[cell].shape, size, rng) for size in sizes * 2]
    check(cell, "twn", norm, trees, width, hidden)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("cell", TREE_CELLS)
def test_a_batch_of_single_words(cell, norm):
    check(cell, "bwn", norm, [random_tree(CELLS[cell].shape, 1, random.Random(n)) for n in (0, 5)])


@pytest.mark.parametrize("cell", TREE_CELLS)
def test_a_loss_may_be_any_function_of_any_nodes_states(cell):
    network, trees = network_of(small(cell)), awkward_trees(CELLS[cell].shape, seed=2)
    batch, vocabulary = network.plan(trees), small(cell).dataset().vocabulary
    plain = Plain(network, lambda word: network.words.values[vocabulary.split(word)[0]])
    nodes = [(tree, node) for tree in trees for node in range(len(tree.parents))]
    wanted = torch.stack([getattr(plain, cell)(*node)[0] for node in nodes]).float()
    got = network(batch, ("states",))["states"][batch.node_of[: len(nodes)], 0]
    losses = (states[::3].cumsum(1).sin().sum() for states in (got, wanted))
    gradients = (torch.autograd.grad(loss, [*network.cell.parameters()]) for loss in losses)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("cell", TREE_CELLS)
def test_the_walk_never_reads_from_its_device(cell, norm):
    """Tensors on the meta device have no values: whatever would make a GPU wait raises there."""
    network = network_of(small(cell, quant=QUANTIZERS["twn"], layernorm=NORMS[norm])).to("meta")
    logits = network(awkward_trees(CELLS[cell].shape, seed=0))["logits"]
    logits.sum().backward()
    assert logits.shape == (4, 5)
    assert all(parameter.grad is not None for parameter in network.parameters())


@pytest.mark.parametrize(
    ("cell", "quant", "norm", "bits"),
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
def test_bits_are_the_studys(cell, quant, norm, bits):
    data = Demo(train_pairs=10, dev_pairs=5, test_pairs=5, width=300)
    run = small(cell, 150, data=data, quant=QUANTIZERS[quant], layernorm=NORMS[norm])
    assert network_of(run).cell_bits() == bits


@pytest.mark.parametrize("cell", TREE_CELLS)
def test_a_batch_may_outgrow_the_one_before_it_in_any_way(cell):
    network, rng, shape = network_of(small(cell)).eval(), random.Random(0), CELLS[cell].shape
    for count, words in (2, 2), (2, 400), (600, 1), (40, 30), (2, 2):
        batch = network.plan([random_tree(shape, words, rng) for _ in range(count)])
        inputs = network.inputs(batch, network.encoded())
        both = network(batch)["logits"], batched(network.program, batch, inputs, OUTPUTS)["logits"]
        gradients = (torch.autograd.grad(each.sum(), network.cell.W.weight) for each in both)
        torch.testing.assert_close(*both, atol=1e-3, rtol=1e-3)
        torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-2)
