"""A search gives what sorting all the cosines would."""

import random
import tracemalloc

import numpy as np
import pandas as pd
import pytest

import qtl
from qtl import QtlError
from qtl.data.trees import Balanced, TextError
from qtl.runtime import index as module
from qtl.runtime.format import opened, to_bytes
from tests.parts import QUANTIZERS, small

FOREIGN = "Wie spät ist es?"


def trained(folder, cell="childsum", **choices):
    return qtl.train(small(cell, trees=Balanced(), **choices)).save(folder)


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    return trained(tmp_path_factory.mktemp("run"), quant=QUANTIZERS["bwn"])


@pytest.fixture
def model(file):
    return qtl.load(file)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(module, "_ROWS", 16)
    monkeypatch.setattr(module, "_COSINES", 500)


def texts_for(model, count, seed=0):
    rng, words = random.Random(seed), model.contents.vocabulary.words
    return [" ".join(rng.choices(words, k=rng.randint(2, 9))) for _ in range(count)]


def test_the_hits_are_the_largest_cosines_in_order(model):
    texts, queries = texts_for(model, 101), texts_for(model, 23, seed=1)
    a, b = (model.embed(each).astype(float) for each in (queries, texts))
    wanted = a @ b.T / np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))

    index = model.index(iter(texts))
    positions, cosines = index.search_many(queries, k=7)
    np.testing.assert_array_equal(positions, np.argsort(-wanted)[:, :7])
    np.testing.assert_allclose(cosines, -np.sort(-wanted)[:, :7], atol=1e-6)
    for row, query in enumerate(queries):
        np.testing.assert_equal(index.search(query), (positions[row, :5], cosines[row, :5]))
    assert index.search(model.trees(texts)[40], k=np.int64(1)).positions == [40]
    np.testing.assert_array_equal(model.index(pd.DataFrame({"text": texts})).vectors, index.vectors)


@pytest.mark.parametrize("spread", [1e-3, 1e-2, 1])
def test_vectors_closer_than_their_rounding_are_still_ranked_exactly(model, spread):
    (query,) = model.embed(texts := texts_for(model, 1)).astype(float)
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=len(query)) + spread * rng.normal(size=(2000, len(query)))
    vectors = (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float32)
    wanted = -np.sort(-vectors @ query / np.linalg.norm(query))[:9]
    hits = module.Index(model, vectors).search(texts[0], k=9)
    np.testing.assert_allclose(hits.cosines, wanted, atol=1e-6)


def test_equal_texts_tie_and_come_in_their_order(model):
    texts = texts_for(model, 3) * 37
    index = model.index(texts)
    for k in (1, 5, 37):
        positions, cosines = index.search(texts[1], k)
        assert positions.tolist() == [*range(1, 3 * k, 3)]
        assert len(set(cosines)) == 1 and 1 - 1e-6 < cosines[0] <= 1


@pytest.mark.parametrize("size", [0, 1, 3])
def test_an_index_smaller_than_k_gives_all_it_has(model, size):
    model.index(texts_for(model, size)).save("index")
    index = model.load_index("index")
    assert len(index) == size
    assert sorted(index.search("a dog", k=10**30).positions) == [*range(size)]
    assert index.search_many(["a dog", "a man"]).cosines.shape == (2, size)
    assert index.search_many([]).positions.shape == (0, size)


def test_a_vector_of_zeros_has_the_cosine_0():
    model = qtl.load(trained("bag", "bag", hidden=None), unknown="zeros")
    model.index([FOREIGN, "a dog", *[FOREIGN] * 40]).save("index")
    index = model.load_index("index")
    np.testing.assert_allclose(index.search("a dog", 2), [[1, 0], [1, 0]], atol=1e-6)
    np.testing.assert_array_equal(index.search(FOREIGN, 3), [[0, 1, 2], [0, 0, 0]])


def test_unreadable_text_is_refused_by_its_place(model):
    texts = texts_for(model, 50)
    index = model.index(texts)
    for call in model.index, index.search_many:
        with pytest.raises(QtlError, match=r"^item 50: over a quarter.*zeros"):
            call([*texts, FOREIGN, FOREIGN])
        with pytest.raises(TextError, match=r"^item 50: the sentence is empty") as error:
            call([*texts, " "])
        assert error.value.index == 50
    with pytest.raises(QtlError, match="over a quarter"):
        index.search(FOREIGN)
    lenient = model.index([*texts, FOREIGN], unknown="zeros")
    assert lenient.search(FOREIGN, unknown="zeros").positions[0] == 50


def test_mistaken_calls_are_refused(model):
    index = model.index(["a dog"])
    for k in (0, -1, 2.0, "5", None, True):
        with pytest.raises(QtlError, match="k must be a whole number"):
            index.search("a dog", k)
    with pytest.raises(QtlError, match="use search_many"):
        index.search(["a dog"])
    for call in model.index, index.search_many:
        with pytest.raises(QtlError, match="a list of sentences"):
            call("a dog")


def test_a_saved_index_holds_no_text_and_serves_only_its_model(file, model, tmp_path):
    texts, path = texts_for(model, 40), tmp_path / "new" / "texts.index"
    model.index(texts).save(path)
    with opened(path, "index") as (fields, tensors):
        assert ([*fields], [*tensors]) == (["index", "model"], ["vectors"])
    again = qtl.load(file).load_index(path)
    np.testing.assert_equal(again.search_many(texts), model.index(texts).search_many(texts))
    with pytest.raises(QtlError, match="another model made it"):
        qtl.load(trained("other", quant=QUANTIZERS["bwn"], seed=1)).load_index(path)


def test_a_file_that_is_no_sound_index_is_refused(file, model, tmp_path):
    path = tmp_path / "index"
    model.index(texts_for(model, 4)).save(path)
    with opened(path, "index") as (fields, tensors):
        vectors = tensors["vectors"]
    for contents, cause in [
        (file.read_bytes(), "not an index"),
        (path.read_bytes()[:-9], "truncated"),
        (to_bytes(fields | {"index": 2}, tensors), "Upgrade qtl"),
        (to_bytes(fields, {}), "damaged"),
        (to_bytes(fields, {"vectors": vectors[0]}), "not float32"),
        (to_bytes(fields, {"vectors": vectors.astype(float)}), "not float32"),
        *((to_bytes(fields, {"vectors": vectors * x}), "length") for x in (np.nan, 1e30, 0.5)),
    ]:
        path.write_bytes(contents)
        with pytest.raises(QtlError, match=f"{path}.*{cause}"):
            model.load_index(path)
    with pytest.raises(QtlError, match="no such index file"):
        model.load_index("absent")


def test_building_takes_little_memory_beyond_the_vectors(model):
    texts = texts_for(model, 3000)
    model.index(texts)
    tracemalloc.start()
    vectors = model.index(texts).vectors
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * vectors.nbytes
