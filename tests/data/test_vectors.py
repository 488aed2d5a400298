import gzip
import io
import os
import zipfile
from pathlib import Path

import numpy as np
import pytest

from qtl.data import fingerprint
from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.pairs import write_pairs
from qtl.data.tree import Shape
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors, formats, word_table
from qtl.data.vectors.formats import stream_vectors
from qtl.data.vectors.word_table import read_vectors
from qtl.errors import QtlError

WORDS = ["the", ".", "café", "66", "dog"]
MATRIX = np.random.RandomState(0).normal(size=(5, 3)).astype("<f4")
GLOVE = "".join(
    f"{word} {' '.join(map(str, row))}\n" for word, row in zip(WORDS, MATRIX, strict=True)
).encode()


def binary(words, matrix, end=b"\n"):
    rows = (w.encode() + b" " + row.tobytes() + end for w, row in zip(words, matrix, strict=True))
    return b"%d %d\n" % matrix.shape + b"".join(rows)


def zipped(contents, names=("v.txt", "README", "__MACOSX/._v.txt")):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, contents)
    return out.getvalue()


def stream(contents, wanted=WORDS, extra=0):
    Path("vectors").write_bytes(contents)
    return stream_vectors(Path("vectors"), set(wanted), extra)


FORMATS = {
    "glove": GLOVE,
    "fasttext": b"5 3\n" + GLOVE.replace(b"\n", b" \n"),
    "windows": b"\xef\xbb\xbf5 3\r\n" + GLOVE.replace(b"\n", b"\r\n\r\n"),
    "tabs": GLOVE.replace(b" ", b"\t").rstrip(),
    "binary": binary(WORDS, MATRIX),
    "binary without newlines": binary(WORDS, MATRIX, b""),
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zipped])
@pytest.mark.parametrize("name", FORMATS)
def test_every_format_gives_the_same_vectors(name, pack):
    found = stream(pack(FORMATS[name]), ["dog", "café", "absent"], extra=1)
    assert found.words == ["the", "café", "dog"]
    assert np.array_equal(found.matrix, MATRIX[[0, 2, 4]])


def test_binary_vectors_span_the_reads(monkeypatch):
    monkeypatch.setattr(formats, "MAX_LINE", 100)
    words = [f"w{n}" for n in range(200)]
    matrix = np.random.RandomState(1).normal(size=(200, 7)).astype("<f4")
    assert np.array_equal(stream(binary(words, matrix), words).matrix, matrix)


def test_words_with_spaces_are_words_of_their_own():
    contents = b"route 66 1 1\n. . . 2 2\n. 3 3\nat a@b.com 4 4\n  5 5\nat 6 6\n. 7 7\n"
    found = stream(contents, [".", "at", "route", "route 66"])
    assert found.words == ["route 66", ".", "at"]
    assert found.matrix[:, 0].tolist() == [1, 3, 6]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (GLOVE + b"unused 0.1", "line 6: 1 numbers follow the word, not 3"),
        (GLOVE + b"dog 0.1 0.2 0.3 0.4", "line 6: 4 numbers"),
        (GLOVE + b"dog 0.1 x 0.3", "line 6: could not convert"),
        (GLOVE + b"dog 0.1 nan 0.3", "line 6: .*NaN"),
        (GLOVE + b"dog 0.1 1e99 0.3", "line 6: .*infinite"),
        (GLOVE + b"x" * 2**20, "line 6: .*limit"),
        (b"9 3\n" + GLOVE, "promises 9 words, but 5"),
        (b"5 2\n" + GLOVE, "width of 2, but the vectors have 3"),
        (b"1 99999999\n", "over the limit"),
        (binary(WORDS, MATRIX)[:-5], "word 5 of 5 .*cut short"),
        (binary(WORDS, MATRIX) + b"more", "more follows"),
        (gzip.compress(GLOVE)[:-20], "cut short"),
        (zipped(GLOVE)[:-30], "cut short"),
        (zipped(GLOVE, ["50d.txt", "100d.txt"]), r"2 files \(50d.txt, 100d.txt\)"),
        (GLOVE.decode().encode("utf-16"), "UTF-8"),
        (b"a,b,score\nx,y,1\n", "not word vectors"),
        (GLOVE.replace(b"\n", b"\r"), "bare carriage return"),
        (b"", "not word vectors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_damaged_file_is_refused(contents, message):
    with pytest.raises(QtlError, match=f"vectors.*{message}"):
        stream(contents)


@pytest.mark.parametrize("hashed_bytes", [fingerprint.HASHED_BYTES, 0])
def test_a_file_is_streamed_once_until_it_is_edited(tmp_path, monkeypatch, hashed_bytes):
    def counted(*arguments):
        streamed.append(arguments)
        return stream_vectors(*arguments)

    def value():
        return read_vectors(path, {"dog"}).matrix[0, 0]

    streamed, path = [], tmp_path / "v.txt"
    monkeypatch.setenv("QTL_CACHE", "cache")
    monkeypatch.setattr(fingerprint, "HASHED_BYTES", hashed_bytes)
    monkeypatch.setattr(word_table, "stream_vectors", counted)
    path.write_text("dog 1 2\n")
    assert (value(), value(), len(streamed)) == (1, 1, 1)

    (cached,) = Path("cache").rglob("*.npz")
    cached.write_bytes(cached.read_bytes()[:100])
    assert (value(), value(), len(streamed)) == (1, 1, 2)

    before = path.stat()
    while path.read_text() != "dog 3 2\n" or path.stat().st_ctime_ns == before.st_ctime_ns:
        path.write_text("dog 3 2\n")
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert value() == 3


@pytest.mark.parametrize(
    "setting", [{"bits": 3}, {"extra_words": -1}, {"width": 0}, {"lr": -1}, {"lr": np.nan}]
)
def test_meaningless_settings_are_refused(setting):
    with pytest.raises(QtlError, match=f"vectors.{next(iter(setting))}"):
        Vectors(**setting)


def test_punctuation_does_not_hide_text_that_is_not_split_into_words():
    def load(space, vectors):
        texts = [f"{a}{space}在{space}{b}。" for a in "他她狗猫" for b in ("跑步", "唱歌", "睡觉")]
        write_pairs("zh.csv", texts * 12, sorted(texts * 12), range(144))
        return load_dataset(Files("zh.csv"), Balanced(), vectors, Shape.DEPENDENCY)

    words = ["。", *"他她狗猫在", "跑步", "唱歌", "睡觉"]
    Path("zh.vec").write_text("".join(f"{word} 0.5 {n}\n" for n, word in enumerate(words)))
    with pytest.raises(QtlError, match=r"100\.0% .* put spaces between .* vectors=pieces"):
        load("", Vectors("zh.vec"))
    assert load(" ", Vectors("zh.vec")).vocabulary.words == tuple(words)
    assert load("", Vectors()).vocabulary.kind == "pieces"


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("test_glove.txt", (76, 50)),
        ("word2vec_pre_kv_c", (1750, 10)),
        ("lee_fasttext.vec", (1762, 10)),
    ],
)
def test_the_samples(name, shape):
    path = Path(os.environ.get("QTL_MIRROR", "")) / "samples" / name
    if not path.exists():
        pytest.skip("needs the samples in QTL_MIRROR")
    assert stream_vectors(path, (), extra=10_000).matrix.shape == shape
