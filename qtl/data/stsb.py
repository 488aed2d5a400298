"""The STS Benchmark in English (Cer et al. 2017)."""

from dataclasses import dataclass

from qtl.data.download import GITHUB, Download
from qtl.data.pairs import read_pairs
from qtl.data.source import SPLITS, Corpus, Source
from qtl.data.trees import Balanced, TreeMaker

FILES = Download(
    "the STS Benchmark",
    "stsb",
    f"{GITHUB}/PhilipMay/stsb-multi-mt/30de0dec4ee199b7f42351d3f1a0b19592955385/data",
)


@dataclass(frozen=True)
class Stsb(Source):
    """5,749 training, 1,500 dev and 1,379 test pairs, scored from 0 to 5. No trees, no vectors."""

    name = "stsb"

    @property
    def default_trees(self) -> TreeMaker:
        return Balanced()

    def corpus(self) -> Corpus:
        folder = FILES.fetch()
        train, dev, test = (read_pairs(folder / f"stsb-en-{split}.csv") for split in SPLITS)
        return Corpus(train, dev, test, (0.0, 5.0))
