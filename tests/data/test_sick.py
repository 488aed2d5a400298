import hashlib
import os
import socket
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest

from qtl.data import sick
from qtl.data.load import load_dataset
from qtl.data.sick import Sick
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Balanced, Given
from qtl.data.vectors import Vectors
from qtl.errors import QtlError

MATRIX = np.arange(4 * sick.WIDTH, dtype="<f4").reshape(4, -1)
PAIRS = b"pair_ID\tsentence_A\tsentence_B\trelatedness_score\n7\tDogs, run \tcats\t4.5\n"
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


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A small SICK on loopback, in place of the pinned address and its checksums."""
    sums = "".join(f"{hashlib.sha256(body).hexdigest()} {name}\n" for name, body in FILES.items())
    (tmp_path / "sums").write_text(sums)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.spoil = [], bytes
        monkeypatch.setattr(sick, "ADDRESS", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setattr(sick, "CHECKSUMS", tmp_path / "sums")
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
    assert set(sick.CHECKSUMS.read_text().split()[1::2]) == set(FILES)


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
        sick.fetch()
    assert set(FILES) - set(cached()) == {"sick_embed.pth"}
    server.spoil = bytes
    sick.fetch()
    assert cached() == FILES


def test_a_damaged_cache_is_repaired(server):
    (sick.fetch() / "sick.vocab").write_text("damaged")
    sick.fetch()
    assert cached() == FILES
    assert server.requests[len(FILES) :] == ["/sick/sick.vocab"]


def test_a_mirror_is_a_url_or_a_folder(server, tmp_path, monkeypatch):
    monkeypatch.setenv("QTL_MIRROR", sick.ADDRESS + "/")
    monkeypatch.setattr(sick, "ADDRESS", sick.ADDRESS + "/elsewhere")
    sick.fetch()
    Path("cache").rename("mirror")
    monkeypatch.setenv("QTL_MIRROR", "mirror")
    sick.fetch()
    assert cached() == FILES
    assert len(server.requests) == len(FILES)


@pytest.mark.parametrize("listening", [False, True], ids=["refused", "silent"])
def test_without_a_network_the_error_says_what_to_do(server, monkeypatch, listening):
    monkeypatch.setattr(sick, "TIMEOUT", 0.05)
    with socket.socket() as dead:
        dead.bind(("127.0.0.1", 0))
        if listening:
            dead.listen()
        monkeypatch.setattr(sick, "ADDRESS", f"http://127.0.0.1:{dead.getsockname()[1]}")
        with pytest.raises(QtlError, match=r"QTL_MIRROR.*data=demo"):
            sick.fetch()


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
