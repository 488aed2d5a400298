"""SICK (Marelli et al. 2014), with reference parses and the GloVe 840B vectors of its words."""

import logging
import os
import shutil
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pooch
from filelock import FileLock

from qtl.cache import cache_dir
from qtl.data.pairs import PairsFile, read_pairs
from qtl.data.source import Corpus, GivenTrees, Source, WordVectors
from qtl.data.tree import Shape, Tree
from qtl.errors import QtlError

log = logging.getLogger(__name__)
pooch.get_logger().setLevel(logging.WARNING)

ADDRESS = (
    "https://raw.githubusercontent.com/p3i0t/TreeLSTM/1e0962fe46c0f50f2c42e8aba0e139bf826b622d/data"
)
CHECKSUMS = Path(__file__).with_suffix(".sha256")
TIMEOUT = (3, 8)  # seconds to connect, and to wait for more bytes
ORIGINALS = {"train": "SICK_train.txt", "dev": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}
PARENTS = {Shape.DEPENDENCY: "parents", Shape.BINARY: "cparents"}
WIDTH = 300
NOT_IN_GLOVE = {",", "bmxs", "midspeech", "the/some", "uninterestedly", "unstitching"}


@dataclass(frozen=True)
class Sick(Source):
    """The SemEval-2014 split: 4,500 training, 500 dev and 4,927 test pairs, scored from 1 to 5."""

    name = "sick"

    def corpus(self) -> Corpus:
        train, dev, test = _splits(fetch()).values()
        return Corpus(train, dev, test, (1.0, 5.0))

    def given_trees(self, shape: Shape) -> GivenTrees:
        folder = fetch()
        parsed: dict[str, tuple[str, str]] = {}
        for split, pairs in _splits(folder).items():
            for side, texts in (("a", pairs.left), ("b", pairs.right)):
                words = _lines(folder / split / f"{side}.toks")
                parents = _lines(folder / split / f"{side}.{PARENTS[shape]}")
                parsed.update(zip(texts, zip(words, parents, strict=True), strict=True))
        trees = {
            text: Tree(words.split(), list(map(int, parents.split())))
            for text, (words, parents) in parsed.items()
        }
        return GivenTrees("SICK's reference parses, from the Stanford parsers", trees.get)

    def own_vectors(self) -> WordVectors:
        folder = fetch()
        words = _lines(folder / "sick.vocab")
        # The tensor's raw floats end the file, whose layout the checksum pins: nothing is
        # unpickled. Words that GloVe lacks have random filler there.
        floats = (folder / "sick_embed.pth").read_bytes()[-4 * WIDTH * len(words) :]
        matrix = np.frombuffer(floats, "<f4").reshape(len(words), WIDTH)
        real = [row for row, word in enumerate(words) if word not in NOT_IN_GLOVE]
        return WordVectors([words[row] for row in real], matrix[real])


def fetch() -> Path:
    """The cache folder that holds SICK, once every file in it has the right checksum."""
    folder = cache_dir() / "sick"
    mirror = (os.environ.get("QTL_MIRROR") or ADDRESS).removeprefix("file://").rstrip("/")
    downloader = pooch.HTTPDownloader(timeout=TIMEOUT) if "://" in mirror else _copy
    if not (folder / ORIGINALS["train"]).exists():
        log.info("Fetching SICK (6 MB) from %s into %s", mirror, folder)
    try:
        with FileLock(folder.with_suffix(".lock")):
            for checksum, name in map(str.split, _lines(CHECKSUMS)):
                file = folder / name
                url = f"{mirror}/sick/{name}"
                pooch.retrieve(url, checksum, file.name, file.parent, downloader=downloader)
    except (OSError, ValueError) as error:  # a failed request is the first, a bad hash the second
        raise QtlError(
            f"cannot get SICK from {mirror} into {folder}: {error}\n"
            f"Copy the folder {ADDRESS}/sick/ on a machine with a network and set QTL_MIRROR to "
            "the folder or URL that holds sick/. Or use data=demo, which is synthetic."
        ) from None
    return folder


def _copy(source: str, target: str, _: object) -> None:
    shutil.copyfile(Path(source).expanduser(), target)


def _splits(folder: Path) -> dict[str, PairsFile]:
    return {split: read_pairs(folder / name) for split, name in ORIGINALS.items()}


def _lines(path: Path) -> list[str]:
    return path.read_text(encoding="utf-8").splitlines()
