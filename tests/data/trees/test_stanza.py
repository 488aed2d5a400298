"""On a real pipeline. It is trained once, so all its tests are in this file."""

import logging
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import qtl
from qtl.data.demo import Demo
from qtl.data.files import Files
from qtl.data.pairs import write_pairs
from qtl.data.tree import Shape
from qtl.data.trees import Stanza, TextError, maker_for
from qtl.data.vectors import Vectors
from qtl.errors import QtlError
from tests.data.trees.nested import nested

ONE, TWO = "A dog is running near the cat.", "The man is sitting behind a horse."


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    import torch

    from tests.data.trees import tiny_stanza

    threads = torch.get_num_threads()
    torch.set_num_threads(1)  # on such small models, more threads only wait for each other
    folder = tmp_path_factory.mktemp("models")
    tiny_stanza.train(folder)
    yield folder
    torch.set_num_threads(threads)


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("QTL_CACHE", str(tmp_path / "cache"))
    caplog.set_level(logging.INFO, "qtl")


def parsed(caplog):
    """How many texts went to Stanza."""
    return sum(int(line.split()[1]) for line in caplog.messages if line.startswith("Parsing"))


@pytest.mark.parametrize("shape", Shape)
def test_batches_give_back_the_trees_that_the_pipeline_learnt(models, shape, monkeypatch, capfd):
    monkeypatch.setattr("qtl.data.trees.pipeline.BATCH", 16)
    demo = Demo()
    texts = [text for text in demo.corpus().test.left[:60] if " not " not in text]
    trees = [*map(nested, Stanza(dir=models).parse(texts, shape))]
    gold = [nested(tree) for tree in map(demo.given_trees(shape).find, texts)]
    assert sum(tree == wanted for tree, wanted in zip(trees, gold, strict=True)) > len(texts) / 2
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize("shape", Shape)
def test_trees_are_over_words_and_not_tokens(models, shape):
    (tree,) = Stanza(dir=models).parse(["A dog isn’t running near the cat."], shape)
    assert " ".join(tree.words) == "A dog is n't running near the cat ."


def test_several_sentences_make_one_tree(models):
    texts = [ONE, TWO, f"{ONE} {TWO}", f" {ONE}\n\n{TWO}"]
    one, two, *both = map(nested, Stanza(dir=models).parse(texts, Shape.DEPENDENCY))
    assert both == [(*one, two)] * 2
    one, two, *both = map(nested, Stanza(dir=models).parse(texts, Shape.BINARY))
    assert both == [(one, two)] * 2


def test_a_run_on_sentence_is_parsed_in_pieces(models, monkeypatch):
    monkeypatch.setattr("qtl.data.trees.pipeline.PIECE", 7)
    (tree,) = Stanza(dir=models).parse([f"{ONE[:-1]} {TWO[:-1]}"], Shape.BINARY)
    pieces = [" ".join(re.findall(r"\w+", str(piece))) for piece in nested(tree)]
    assert pieces == [ONE[:-1], TWO[:-1]]


def test_a_text_that_only_stanza_finds_too_long_is_named(models):
    with pytest.raises(TextError, match="the limit is 2,000") as caught:
        Stanza(dir=models).parse([ONE, ONE, ONE.replace(".", ".The") * 400], Shape.DEPENDENCY)
    assert caught.value.index == 2


def test_parallel_jobs_parse_each_text_once(models, caplog):
    with ThreadPoolExecutor(3) as pool:
        jobs = [[ONE, TWO, ONE], [TWO, ONE], [ONE]]
        trees = [*pool.map(lambda job: Stanza(dir=models).parse(job, Shape.BINARY), jobs)]
    assert parsed(caplog) == 2
    one, two, _ = trees[0]
    assert trees == [[one, two, one], [two, one], [one]]


def test_another_process_reads_the_cache_without_importing_stanza(models):
    trees = Stanza(dir=models).parse([ONE], Shape.BINARY)
    code = (
        "import sys; from qtl.data.trees import Stanza, maker\n"
        "print(Stanza(dir=sys.argv[1]).parse(sys.argv[2:], maker.Shape.BINARY))\n"
        "assert not {'stanza', 'torch'} & set(sys.modules)"
    )
    printed = subprocess.check_output([sys.executable, "-c", code, models, ONE], text=True)
    assert printed.strip() == str(trees)


def test_the_cache_follows_the_models_and_not_their_folder(models, tmp_path, caplog):
    copy = shutil.copytree(models, tmp_path / "copy")
    for folder in (models, copy):
        Stanza(dir=folder).parse([ONE], Shape.BINARY)
    assert parsed(caplog) == 1
    shutil.copy(copy / "en/mwt/tiny.pt", copy / "en/lemma/tiny.pt")
    Stanza(dir=copy).parse([ONE], Shape.BINARY)
    assert parsed(caplog) == 2


def test_a_damaged_cache_is_named(models, tmp_path):
    Stanza(dir=models).parse([ONE], Shape.BINARY)
    (cache,) = tmp_path.glob("cache/parses/*.sqlite")
    cache.write_text("not a database")
    with pytest.raises(QtlError, match=f"{cache.name}.*Delete it"):
        Stanza(dir=models).parse([ONE], Shape.BINARY)


def test_local_models_are_never_replaced_by_others_unasked(models, monkeypatch, caplog):
    origin = Stanza(dir=models).origin()
    assert str(models) not in str(origin)
    with pytest.raises(QtlError, match="STANZA_RESOURCES_DIR"):
        maker_for(origin).parse([ONE], Shape.BINARY)
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(models))
    assert maker_for(origin | {"version": "1.0"}) == Stanza(dir=models)
    assert "came from Stanza 1.0" in caplog.text


def test_missing_models_are_named(models, tmp_path):
    for maker in (Stanza(dir=tmp_path), Stanza("de", models)):
        with pytest.raises(QtlError, match=rf"stanza.download\('{maker.lang}'"):
            maker.parse([ONE], Shape.BINARY)
    copy = shutil.copytree(models, tmp_path / "copy", ignore=shutil.ignore_patterns("constit*"))
    with pytest.raises(QtlError, match="cannot load Stanza's constituency parser"):
        Stanza(dir=copy).parse([ONE], Shape.BINARY)


def test_without_a_network_the_message_says_what_to_do(tmp_path):
    code = (
        "from qtl.data.trees import Stanza, maker\n"
        "try: Stanza().parse(['Hello'], maker.Shape.DEPENDENCY)\n"
        "except maker.QtlError as error: print(error)"
    )
    with socket.socket() as closed:  # bound, and not listening
        closed.bind(("127.0.0.1", 0))
        env = os.environ | {
            "STANZA_RESOURCES_URL": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "STANZA_RESOURCES_DIR": str(tmp_path),
            "no_proxy": "127.0.0.1",
        }
        message = subprocess.check_output([sys.executable, "-c", code], env=env, text=True)
    assert "Connection refused" in message
    assert "trees.dir=" in message
    assert "trees=balanced" in message


@pytest.mark.parametrize("cell", ["childsum", "binary"])
def test_from_a_file_of_pairs_to_a_model_that_parses_new_text(models, tmp_path, cell):
    demo = Demo(train_pairs=300, test_pairs=60)
    corpus, own = demo.corpus(), demo.own_vectors()
    paths = {split: tmp_path / f"{split}.tsv" for split in ("train", "test")}
    for split, path in paths.items():
        pairs = getattr(corpus, split)
        write_pairs(path, pairs.left, pairs.right, pairs.scores)
    rows = zip(own.words, own.matrix.astype(str), strict=True)
    (tmp_path / "glove.txt").write_text("".join(f"{word} {' '.join(row)}\n" for word, row in rows))

    result = qtl.train(
        qtl.Settings(
            model=qtl.Model(cell=cell, hidden=32),
            recipe=qtl.Recipe(epochs=20),
            data=Files(**paths),
            trees=Stanza(dir=models),
            vectors=Vectors(tmp_path / "glove.txt"),
        )
    )
    assert result.metrics["test_pearson"] > 0.5
    result.save(tmp_path)

    for cache in tmp_path.glob("cache/parses/*.sqlite"):
        cache.unlink()
    model = qtl.load(tmp_path / "model.safetensors", unknown="zeros")
    scores = model.score_many([*zip(corpus.test.left, corpus.test.right, strict=True)])
    lines = (tmp_path / "predictions.tsv").read_text().splitlines()[1:]
    assert scores == pytest.approx([float(line.split("\t")[2]) for line in lines], abs=1e-3)
