"""Scores from a model file are those of the run that wrote it, and of the cell that it trained."""

import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

import qtl
from qtl import QtlError, Tree
from qtl.data.trees import Balanced, Chain
from qtl.data.vectors import Vectors
from tests.parts import NORMS, QUANTIZERS, SMALL_DEMO, small

A, B = "a man is behind a dog", "a dog is behind a man"


def check(settings, folder):
    """The file against its run's predictions, and against the network that was trained."""
    result, data = qtl.train(settings), settings.dataset()
    model = qtl.load(result.save(folder), unknown="zeros")
    pairs = [(data.trees[a], data.trees[b]) for a, b in data.test.pairs]
    trees = [tree for pair in pairs for tree in pair]
    wanted = result.network(trees, ("sentence",))["sentence"].detach().cpu()
    np.testing.assert_allclose(model.embed(trees), wanted, atol=5e-4)

    scores = model.score_many(pairs)
    assert np.ptp(scores) > 1e-3
    np.testing.assert_allclose(scores, result.predictions, atol=2e-5)
    assert model.score(*pairs[3]) == pytest.approx(scores[3], abs=1e-6)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", ["none", "bwn", "twn_groups", "ttq"])
@pytest.mark.parametrize("cell", ["childsum", "binary", "gru"])
def test_every_width_of_word_vectors(cell, quant, norm, tmp_path):
    for bits in (32, 8, 4, 2, 1):
        choices = {"quant": QUANTIZERS[quant], "layernorm": NORMS[norm]}
        check(small(cell, vectors=Vectors(bits=bits), recipe={"lr": 0.1}, **choices), tmp_path)


class Uneven(qtl.Quantizer):
    """Levels that no sum over single bits gives, and others in each row."""

    bits = 3

    def encode(self, w):
        levels = w.abs().amax(-1, keepdim=True) * torch.tensor([-1, -0.3, -0.1, 0, 0.05, 0.4, 1])
        return (w[..., None] - levels[..., None, :]).abs().argmin(-1), levels


class Cubes(qtl.Quantizer):
    """So many uneven levels that the runtime unpacks them."""

    bits = 7

    def encode(self, w):
        levels = w.abs().amax(-1, keepdim=True) * torch.linspace(-1, 1, 128) ** 3
        return (w[..., None] - levels[..., None, :]).abs().argmin(-1), levels


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("quant", [Uneven, Cubes])
def test_uneven_levels(quant, norm, tmp_path):
    check(small(quant=quant(), layernorm=NORMS[norm], vectors=Vectors(bits=1)), tmp_path)


@pytest.mark.parametrize("bits", [32, 1])
@pytest.mark.parametrize(("cell", "hidden", "width"), [("childsum", 64, 300), ("binary", 97, 16)])
def test_other_sizes(cell, hidden, width, bits, tmp_path):
    """Rows in several blocks."""
    choices = {"data": replace(SMALL_DEMO, width=width), "vectors": Vectors(bits=bits)}
    check(small(cell, hidden, quant=QUANTIZERS["twn"], **choices), tmp_path)


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    runs = {"given": small("binary"), "chain": small(trees=Chain(), quant=QUANTIZERS["bwn"])}
    return {name: qtl.train(run).save(tmp_path_factory.mktemp(name)) for name, run in runs.items()}


def test_text_gets_the_trees_of_training(files):
    model = qtl.load(str(files["chain"]))
    chains = [Tree(text.split(), [2, 3, 4, 5, 6, 0]) for text in (A, B)]
    assert type(model.score(A, B)) is float
    assert model.score(A, B) == model.score(*chains) == model.score(A.upper(), chains[1])
    assert model.score(A, B) != qtl.load(files["chain"], trees="balanced").score(A, B)


def test_a_model_of_given_trees_asks_for_them(files):
    with pytest.raises(QtlError, match=r"binary trees from .*demo.*qtl\.Tree"):
        qtl.load(files["given"]).score(A, B)
    model = qtl.load(files["given"], trees=Balanced())
    assert model.score(A, B) == model.score(*Balanced().parse([A, B], model.shape))


def test_bulk_calls_keep_their_order_over_many_batches(files):
    model = qtl.load(files["chain"])
    texts = [" ".join((A.split() * 30)[:size]) for size in range(1, 150)]
    pairs = list(zip(texts, reversed(texts), strict=True))
    with ThreadPoolExecutor(4) as pool:
        one_by_one = list(pool.map(model.score, *zip(*pairs, strict=True)))
    np.testing.assert_allclose(model.score_many(iter(pairs)), one_by_one, atol=1e-6)
    np.testing.assert_array_equal(model.embed(texts)[[0, -1]], model.embed([texts[0], texts[-1]]))
    assert model.embed([]).shape == (0, 21)
    assert model.score_many([]).shape == (0,)


def test_a_model_can_be_sent_to_another_process(files):
    model = qtl.load(files["chain"])
    assert model.score(A, B) == pickle.loads(pickle.dumps(model)).score(A, B)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda m: m.score(Tree(["a", "dog"], [3, 3, 0]), A), "reads dependency trees"),
        (lambda m: m.score(None, A), "a text or a qtl.Tree"),
        (lambda m: m.score_many([A, B]), "pairs of sentences"),
        (lambda m: m.score_many([(A, B, 3.0)]), "pairs of sentences"),
        (lambda m: m.embed(A), "list of sentences"),
        (lambda m: m.score("a " * 2001, A), "2,000"),
    ],
)
def test_wrong_arguments(files, call, message):
    with pytest.raises(QtlError, match=message):
        call(qtl.load(files["chain"]))


def test_scoring_needs_only_numpy_safetensors_and_numba(files):
    code = f"""
import sys

class Absent:
    def find_spec(self, name, path, target=None):
        allowed = {{"qtl", "numpy", "safetensors", "numba", "llvmlite", *sys.stdlib_module_names}}
        if name.split(".")[0] not in allowed and not name.startswith("_sysconfig"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent())
import qtl
print(qtl.load(sys.argv[1]).score({A!r}, {B!r}))
"""
    printed = subprocess.check_output([sys.executable, "-c", code, files["chain"]])
    assert float(printed) == qtl.load(files["chain"]).score(A, B)


@pytest.mark.processors
@pytest.mark.parametrize("features", ["+avx512f,-avx512f", ""], ids=["16 lanes", "plain"])
def test_the_kernels_for_other_processors(features):
    """qtl sees AVX-512 in the first list; LLVM obeys the last word, and splits the vectors."""
    env = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": features}
    tests = "tests/nn/test_cells.py", "tests/kernels", "tests/runtime/test_model.py"
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        *tests,
        "-k",
        "not lsq and not dorefa and not stochastic",
    ]
    subprocess.run(command, env=env, check=True, cwd=Path(__file__).parents[2])


@pytest.mark.parametrize("copies", [0, 2])
def test_a_maker_must_give_one_tree_for_each_text(copies, tmp_path):
    class Miscounting(Balanced):
        def parse(self, texts, shape):
            return copies * super().parse(texts, shape)

    model = qtl.load(qtl.train(small()).save(tmp_path), trees=Miscounting())
    with pytest.raises(ValueError, match="zip"):
        model.score("a dog", "a cat")
