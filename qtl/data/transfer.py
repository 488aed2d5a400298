"""Text unlike the training data, to report how a model holds up. No model is chosen on it."""

import csv
from pathlib import Path

from qtl.data.download import GITHUB, Download, read_lines
from qtl.data.pairs import PairsFile
from qtl.data.source import made_examples

DOMAINS = Download(
    "the SemEval domains",
    "domains",
    f"{GITHUB}/brmson/dataset-sts/e1d3375f5b3bc24f21aa4e46f96eb379e9fc1081/data/sts/semeval-sts",
)
BANKING77 = Download(
    "Banking77",
    "banking77",
    f"{GITHUB}/PolyAI-LDN/task-specific-datasets/57ec275d8078af65b7731c2a98be812d844a6d6b"
    "/banking_data",
)


def domains() -> dict[str, PairsFile]:
    """The pairs of `tweet-news`, `plagiarism` and `question-question` that are scored, 0 to 5."""
    folder = DOMAINS.fetch()
    paths = (folder / name for name in DOMAINS.checksums())
    return {path.name.removesuffix(".test.tsv"): _scored(path) for path in paths}


def banking77() -> tuple[PairsFile, PairsFile]:
    """10,003 training and 3,080 test questions, each labelled with one of 77 categories."""
    folder = BANKING77.fetch()
    return _labelled(folder / "train.csv"), _labelled(folder / "test.csv")


def _scored(path: Path) -> PairsFile:
    rows = enumerate((row.split("\t") for row in read_lines(path)), start=1)
    return made_examples(
        path,
        [(line, (a.strip(), b.strip()), float(score)) for line, (score, a, b) in rows if score],
    )


def _labelled(path: Path) -> PairsFile:
    with path.open(encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file)
        return made_examples(
            path, [(rows.line_num, (row["text"].strip(),), row["category"]) for row in rows]
        )
