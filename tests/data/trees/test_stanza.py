"""On a real pipeline. It is trained once, so all its tests are in this file."""

import logging
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from stanza.resources import common

import qtl
from qtl.data.demo import Demo
from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.pairs import write_pairs
from qtl.data.tree import Shape
from qtl.data.trees import Stanza, TextError, maker_for
from qtl.data.trees.pipeline import load_pipeline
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


@pytest.fixture
def publish(monkeypatch):
    """Point Stanza's addresses at a local port."""

    def at(port):
        address = f"http://127.0.0.1:{port}"
        monkeypatch.setattr(common, "DEFAULT_RESOURCES_URL", address)
        monkeypatch.setattr(common, "DEFAULT_MODEL_URL", address + "/{lang}/{filename}")

    return at


def test_published_models_go_to_the_cache_and_are_known_by_their_contents(
    models, publish, tmp_path, monkeypatch, caplog
):
    site = shutil.copytree(models, tmp_path / "site")
    shutil.copy(
        site / "resources.json", site / f"resources_{common.DEFAULT_RESOURCES_VERSION}.json"
    )
    monkeypatch.setenv("STANZA_RESOURCES_DIR", str(tmp_path / "mine"))
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server, ThreadPoolExecutor(1) as pool:
        publish(server.server_port)
        pool.submit(server.serve_forever, 0.01)
        try:
            trees = Stanza().parse([ONE], Shape.DEPENDENCY)
        finally:
            server.shutdown()
    assert trees == Stanza(dir=models).parse([ONE], Shape.DEPENDENCY)
    assert not (tmp_path / "mine").exists()
    fetched = {file.parent.name for file in tmp_path.glob("cache/stanza/*/en/*/tiny.pt")}
    assert fetched == {"tokenize", "mwt", "pos", "lemma", "depparse", "pretrain"}

    origin = Stanza().origin()
    assert maker_for(origin) == Stanza()
    assert "have changed" not in caplog.text
    (catalogue,) = tmp_path.glob("cache/stanza/*/resources.json")
    catalogue.write_text(catalogue.read_text().replace('"md5": "', '"md5": "0'))
    maker_for(origin)
    assert "published models have changed" in caplog.text


@pytest.mark.parametrize(("listens", "cause"), [(False, "refused"), (True, "timed out")])
def test_a_failed_or_stalled_download_says_what_to_do(publish, monkeypatch, listens, cause):
    monkeypatch.setattr("qtl.data.download.TIMEOUT", (3, 0.1))
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        if listens:
            silent.listen()
        publish(silent.getsockname()[1])
        with pytest.raises(QtlError, match=rf"(?s){cause}.*trees\.dir=.*trees=balanced"):
            Stanza().parse([ONE], Shape.DEPENDENCY)
        for lang, shape in [("fr", Shape.BINARY), ("klingon", Shape.DEPENDENCY)]:
            with pytest.raises(QtlError, match=f"Stanza has no parser of {shape} trees"):
                Stanza(lang).parse([ONE], shape)


def test_the_parser_runs_on_the_device_of_the_run(models, monkeypatch):
    devices = []

    def pipeline(*arguments, device, **options):
        devices.append(device)
        raise RuntimeError

    monkeypatch.setattr("stanza.Pipeline", pipeline)
    load_pipeline.cache_clear()
    for device in ((), ("cuda:1",)):
        with pytest.raises(QtlError, match="cannot load"):
            load_dataset(Demo(), Stanza(dir=models), Vectors(), Shape.BINARY, *device)
    assert devices == ["cpu", "cuda:1"]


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
