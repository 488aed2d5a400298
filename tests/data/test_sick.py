import hashlib
import os
import socket
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from qtl.data import download, sick
from qtl.data.load import load_dataset
from qtl.data.sick import Sick, SickEntailment
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Balanced, Given
from qtl.data.vectors import Vectors
from qtl.errors import QtlError

MATRIX = np.arange(4 * sick.WIDTH, dtype="<f4").reshape(4, -1)
PAIRS = (
    b"pair_ID\tsentence_A\tsentence_B\trelatedness_score\tentailment_judgment\n"
    b"7\tDogs, run \tcats\t4.5\tNEUTRAL\n"
)
SIDES = {
    "a.toks": b"Dogs , run\n",
    "a.parents": b"3 3 0\n",
    "a.cparents": b"4 4 5 5 0\n",
    "b.toks": b"cats\n",
    "b.parents": b"0\n",
    "b.cparents": b"0\n",
}
FILES = (
    dict.fromkeys(sick.ORIGINALS.values(), PAIRS)
    | {f"{split}/{name}": body for split in sick.ORIGINALS for name, body in SIDES.items()}
    | {"sick.vocab": b",\nDogs\ncats\nrun\n", "sick_embed.pth": b"no pickle" + MATRIX.tobytes()}
)


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = FILES[self.path.removeprefix("/sick/")]
        self.send_response(200)
        self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(self.server.spoil(body) if self.path.endswith(".pth") else body)

    def log_message(self, *_):
        pass


def move(monkeypatch, url):
    monkeypatch.setattr(sick, "FILES", replace(sick.FILES, address=f"{url}/sick"))


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A small SICK on loopback, in place of the pinned address and its checksums."""
    sums = "".join(
        f"{hashlib.sha256(body).hexdigest()} sick/{name}\n" for name, body in FILES.items()
    )
    (tmp_path / "sums").write_text(sums)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.spoil = [], bytes
        server.url = f"http://127.0.0.1:{server.server_port}"
        move(monkeypatch, server.url)
        monkeypatch.setattr(download, "CHECKSUMS", tmp_path / "sums")
        monkeypatch.setenv("QTL_CACHE", "cache")
        monkeypatch.delenv("QTL_MIRROR", raising=False)
        Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def cached():
    folder = Path("cache/sick")
    files = filter(Path.is_file, folder.rglob("*"))
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def test_the_checksums_cover_the_files_that_are_read():
    assert set(sick.FILES.checksums()) == set(FILES)


def test_parallel_jobs_download_each_file_once(server):
    with ThreadPoolExecutor(3) as pool:
        corpora = list(pool.map(Sick.corpus, [Sick()] * 3))
    assert {(corpus.test.ids, corpus.test.left) for corpus in corpora} == {(("7",), ("Dogs, run",))}
    assert len(server.requests) == len(FILES)


def test_trees_and_vectors_are_the_reference_ones(server):
    words = ["Dogs", ",", "run"]
    assert Sick().given_trees(Shape.DEPENDENCY).find("Dogs, run") == Tree(words, [3, 3, 0])
    assert Sick().given_trees(Shape.BINARY).find("Dogs, run") == Tree(words, [4, 4, 5, 5, 0])
    vectors = Sick().own_vectors()
    assert vectors.words == ["Dogs", "cats", "run"]
    assert np.array_equal(vectors.matrix, MATRIX[1:])


@pytest.mark.parametrize("spoil", [lambda body: body[:100], lambda body: body[::-1]])
def test_a_cut_or_corrupt_download_is_never_kept(server, spoil):
    server.spoil = spoil
    with pytest.raises(QtlError, match="cannot get SICK"):
        sick.FILES.fetch()
    assert set(FILES) - set(cached()) == {"sick_embed.pth"}
    server.spoil = bytes
    sick.FILES.fetch()
    assert cached() == FILES


def test_a_damaged_cache_is_repaired(server):
    (sick.FILES.fetch() / "sick.vocab").write_text("damaged")
    sick.FILES.fetch()
    assert cached() == FILES
    assert server.requests[len(FILES) :] == ["/sick/sick.vocab"]


def test_a_mirror_is_a_url_or_a_folder(server, tmp_path, monkeypatch):
    monkeypatch.setenv("QTL_MIRROR", server.url + "/")
    move(monkeypatch, server.url + "/elsewhere")
    sick.FILES.fetch()
    Path("cache").rename("mirror")
    monkeypatch.setenv("QTL_MIRROR", "mirror")
    sick.FILES.fetch()
    assert cached() == FILES
    assert len(server.requests) == len(FILES)


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_without_a_network_the_error_says_what_to_do(server, monkeypatch, listening):
    monkeypatch.setattr(download, "TIMEOUT", 0.05)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        move(monkeypatch, f"http://127.0.0.1:{dead.getsockname()[1]}")
        with pytest.raises(QtlError, match=r"QTL_MIRROR.*data=demo"):
            sick.FILES.fetch()


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs SICK in QTL_MIRROR")
@pytest.mark.parametrize(
    ("trees", "shape", "nodes"),
    [
        (Given(), Shape.DEPENDENCY, 192_191),
        (Given(), Shape.BINARY, 364_528),
        (Balanced(), Shape.DEPENDENCY, 192_191),
    ],
)
def test_real_sick(trees, shape, nodes):
    data = load_dataset(Sick(), trees, Vectors(), shape)
    splits = (data.train, data.dev, data.test)
    assert [len(split) for split in splits] == [4500, 500, 4927]
    assert sum(len(data.trees[n].parents) for split in splits for n in split.pairs.flat) == nodes
    assert data.vectors.shape == (1 + 2408 - 6, 300)


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs SICK in QTL_MIRROR")
def test_real_entailment_labels_the_same_pairs():
    scored, data = (
        load_dataset(source, Given(), Vectors(), Shape.BINARY)
        for source in (Sick(), SickEntailment())
    )
    assert (data.texts, data.trees, data.test.ids) == (scored.texts, scored.trees, scored.test.ids)
    assert data.digest != scored.digest
    assert (data.score_range, data.node_labels, scored.labels) == ((0, 2), None, ())
    labels = [data.labels[int(place)] for place in data.train.scores]
    assert Counter(labels) == {"NEUTRAL": 2536, "ENTAILMENT": 1299, "CONTRADICTION": 665}
    assert (data.dev.ids[0], data.labels[int(data.dev.scores[0])]) == ("4", "CONTRADICTION")
