"""Every kind of model gives in C what it gives in Python."""

import random
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import qtl
from experiments.devices.host import Library
from qtl import Tree
from qtl.data.trees import Balanced, Chain
from qtl.data.vectors import Vectors
from qtl.exporting.c import CModel, Options
from qtl.graph.values import sigmoid, tanh
from qtl.nn.readouts import Residual, Root
from qtl.nn.tracing import Activations
from qtl.runtime.format import read
from qtl.runtime.model import LoadedModel
from tests.export.models import untrained
from tests.parts import NORMS, QUANTIZERS, SMALL_DEMO, awkward_trees, random_tree, small

BAD_TREE, TOO_WIDE, NOT_FINITE = 4, 5, 7
RELEASED = Path(__file__).parents[1] / "runtime/released"


class Attentive(qtl.Cell):
    """It passes over the children three times, and has the operations that no built-in cell has."""

    states = "h", "depth"
    W, K, V = qtl.Gates(2), qtl.Gates(1), qtl.Gates(1)

    def forward(self, x, children):
        query, gate = self.W(x)
        weight = (query * self.K(children.h + children.sum(children.h))).mean().tanh().exp()
        mixed = children.sum(weight / (1 + children.sum(weight)) * children.h)
        h = tanh(self.V(mixed) - (gate - query.relu())) * sigmoid(-(abs(gate) + 0.1).sqrt())
        return h, 1 + children.sum(children.depth) / 2


class Uneven(qtl.Quantizer):
    def __init__(self, bits):
        super().__init__()
        object.__setattr__(self, "bits", bits)

    def encode(self, w):
        levels = w.abs().amax(-1, keepdim=True) * torch.linspace(-0.9, 1, 2**self.bits) ** 3
        return (w[..., None] - levels[..., None, :]).abs().argmin(-1), levels


def run(cell, quant, norm="off", bits=32, task="relatedness", hidden=21, **choices):
    quant = QUANTIZERS.get(quant) or Uneven(quant)
    choices |= {"quant": quant, "layernorm": NORMS[norm], "vectors": Vectors(bits=bits)}
    return small(cell, hidden, data=replace(SMALL_DEMO, task=task), **choices)


RUNS = {
    "residual": run("childsum", "bwn", bits=1, hidden=None, readout=Residual(), trees=Balanced()),
    "groups": run("binary", "twn_groups", "on", 2, "entailment", trees=Balanced()),
    "floats": run("binary", "none", "activations", 8, "sentiment", trees=Chain()),
    "rounded": run("gru", "ttq", bits=4, activations=Activations(8), trees=Chain()),
    "own": run(Attentive(), "lsq4", readout=Root(True), quant_for={"head": QUANTIZERS["bc"]}),
    "uneven": run("childsum", 3, quant_for={"U": Uneven(5)}),
    "bag": run("bag", "none", hidden=None),
}


def assert_alike(contents, folder, tolerance=5e-4):
    source = CModel(contents, Options(max_words=20, unknown="zeros"))
    library, model = Library(source, folder, level="-O0"), LoadedModel(contents, unknown="zeros")
    sentences = [awkward_trees(model.shape, 0)]
    if source.text_trees:
        words = random.Random(0).choices(["a", "Dog", "isn't", "man,", "cat", "zzz"], k=10)
        sentences.append([" ".join(words[:count]) for count in range(1, 11)])
    for some in sentences:
        vectors = [library.embed(each)[1] for each in some]
        np.testing.assert_allclose(vectors, model.embed(some), atol=tolerance)
        examples = [*zip(*[iter(some)] * model.sentences, strict=True)]
        wanted = model.probabilities(examples) if model.labels else model.score_many(examples)
        assert np.ptp(wanted, axis=0).min() > 0
        for example, expected in zip(examples, wanted, strict=True):
            np.testing.assert_allclose(library.answer(*example)[1], expected, atol=tolerance)
            if model.labels:
                assert model.labels[library.label.value] == model.classify(*example)


@pytest.mark.parametrize("name", RUNS)
def test_cells_quantizers_norms_readouts_and_tasks(name, tmp_path):
    assert_alike(untrained(RUNS[name]), tmp_path, 1e-3 if name == "rounded" else 5e-4)


def test_two_labels_part_at_the_threshold(tmp_path):
    settings = run("bag", "none", task="duplicates", hidden=None)
    model = LoadedModel(untrained(settings, threshold=0.5), unknown="zeros")
    trees = awkward_trees(model.shape, 0)
    second = model.probabilities(zip(trees[::2], trees[1::2], strict=True))[:, 1]
    assert_alike(untrained(settings, threshold=float(np.median(second))), tmp_path)


def test_a_file_of_format_1(tmp_path):
    assert_alike(read(RELEASED / "format1-binary-layernorm.safetensors"), tmp_path)


@pytest.mark.parametrize("name", ["bag", "floats"])
def test_any_parents_get_an_answer_or_the_right_code(name, tmp_path):
    contents, rng = untrained(RUNS[name]), random.Random(0)
    model = LoadedModel(contents, unknown="zeros")
    children = 4 if name == "bag" else None
    options = Options(max_words=40, max_children=children, unknown="zeros")
    library, codes = Library(CModel(contents, options), tmp_path, level="-O0"), set()
    for _ in range(400):
        tree = random_tree(model.shape, rng.choice([2, 5, 40]), rng, rng.choice(["any", "chain"]))
        parents = [*tree.parents]
        if rng.random() < 0.5:
            parents[rng.randrange(len(parents))] = rng.randint(-1, len(parents) + 1)
        code, vector = library.embed(Tree.unchecked(tree.words, tuple(parents)))
        codes.add(code)
        try:
            (expected,) = model.embed([Tree(tree.words, parents)])
        except qtl.QtlError:
            assert code == BAD_TREE
            continue
        if max(map(parents.count, parents)) > 4:
            assert (code, np.isnan(vector).all()) == (TOO_WIDE, True)
        else:
            np.testing.assert_allclose(vector, expected, atol=5e-4)
    assert codes >= {0, BAD_TREE}


def test_overflow_is_an_error_not_a_score(tmp_path):
    contents = untrained(RUNS["residual"])
    contents.tensors["vectors.factors"] *= 3e38 / np.abs(contents.tensors["vectors.factors"]).max()
    library = Library(CModel(contents, Options()), tmp_path, level="-O0")
    assert library.answer("dog " * 30, "a man")[0] == NOT_FINITE
