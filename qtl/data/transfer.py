"""Text unlike the training data, to report how a model holds up. No model is chosen on it."""

from qtl.data.download import GITHUB, Download
from qtl.data.pairs import PairsFile, read_examples
from qtl.data.reading.dialect import Dialect, Wanted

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
    folder, dialect = DOMAINS.fetch(), Dialect(columns=(2, 3, 1), header=0, skip_unscored=True)
    return {
        path.name.removesuffix(".test.tsv"): read_examples(path, dialect, Wanted(2, "scores"))
        for path in map(folder.joinpath, DOMAINS.checksums())
    }


def banking77() -> tuple[PairsFile, PairsFile]:
    """10,003 training and 3,080 test questions, each labelled with one of 77 categories."""
    folder, wanted = BANKING77.fetch(), Wanted(1, "labels")
    train, test = (
        read_examples(folder / name, Dialect(), wanted) for name in ("train.csv", "test.csv")
    )
    return train, test
