"""Ten times SICK's pairs, from a user's files: time to load, time for an epoch, and memory."""

from collections.abc import Callable, Iterator
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory
from typing import NamedTuple

from experiments.bench.measure import fresh_process, table
from experiments.bench.plan import Plan
from experiments.bench.runs import QUANTIZERS, one_epoch, time_epoch
from experiments.bench.workloads import sick
from qtl.data.pairs import write_pairs
from qtl.data.sick import Sick
from qtl.data.tree import Shape

TIMES = 10
RUN = """
import os, sys, time
from pathlib import Path
from qtl import Recipe, Settings, train
from qtl.data.files import Files
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors
from qtl.nn.quantizers import BWN

folder = Path(sys.argv[1])
os.environ["QTL_CACHE"] = str(folder)  # no vectors are cached yet; the kernels' cache is set by now
data = Files(*(folder / f"{split}.tsv" for split in ("train", "dev", "test")), range=(1, 5))
vectors = Vectors(folder.parent / "vectors.txt")
recipe = Recipe(epochs=2)
settings = Settings(quant=BWN(), recipe=recipe, data=data, trees=Balanced(), vectors=vectors)
start = time.perf_counter()
settings.dataset()
print(time.perf_counter() - start)
train(settings, on_epoch=lambda _, curves: print(curves["epoch_seconds"]))
"""
Rewrite = Callable[[str], str]


class Run(NamedTuple):
    pairs: int  # of all three splits
    load: float
    epoch: float
    peak: float


def report(plan: Plan) -> Iterator[str]:
    yield "## Ten times the data"
    yield (
        "A new process loads three files of pairs and a text file of vectors, makes balanced "
        "trees, and trains child-sum with `quant=bwn`; the faster of its two epochs counts. Each "
        "copy of SICK has its vocabulary shuffled, so that no two copies share a pair or a "
        "sentence. With random words, no sentence comes twice even within a copy."
    )
    work = sick(Shape.DEPENDENCY)
    time_epoch(one_epoch(work.sample(50), **QUANTIZERS["bwn"]))  # compiles
    words, random = work.vectors.words, Random(0)

    def shuffled_vocabulary() -> Rewrite:
        swaps = dict(zip(words, random.sample(words, len(words)), strict=True))
        return lambda text: " ".join(swaps.get(word, word) for word in text.split())

    def random_words() -> Rewrite:
        return lambda text: " ".join(random.choices(words, k=len(text.split())))

    rows = []
    with TemporaryDirectory() as scratch:
        lines = (f"{w} {' '.join(v.astype(str))}\n" for w, v in zip(*work.vectors, strict=True))
        Path(scratch, "vectors.txt").write_text("".join(lines), encoding="utf-8")
        for name, rewrite in (("SICK", shuffled_vocabulary), ("random words", random_words)):
            small, large = (
                _run(Path(scratch, f"{name} {copies}"), [rewrite() for _ in range(copies)], plan)
                for copies in (1, TIMES)
            )
            for label, run in ((name, small), (f"{name}, {TIMES} times", large)):
                load, epoch = f"{run.load:.2f}", f"{run.epoch:.2f}"
                growth = f"{run.load / small.load:.1f}×", f"{run.epoch / small.epoch:.1f}×"
                rows.append(
                    (label, f"{run.pairs:,}", load, growth[0], epoch, growth[1], f"{run.peak:.0f}")
                )
    yield table(("", "Pairs", "Loading, s", "Growth", "Epoch, s", "Growth", "Peak, MB"), rows)


def _run(folder: Path, copies: list[Rewrite], plan: Plan) -> Run:
    corpus, pairs = Sick().corpus(), 0
    folder.mkdir()
    for name, split in (("train", corpus.train), ("dev", corpus.dev), ("test", corpus.test)):
        size = len(split) * plan.sick // len(corpus.train)
        left, right = (
            [rewrite(text) for rewrite in copies for text in side[:size]]
            for side in (split.left, split.right)
        )
        write_pairs(folder / f"{name}.tsv", left, right, [*split.scores[:size]] * len(copies))
        pairs += len(left)
    process = fresh_process(RUN, folder)
    load, *epochs = process.printed
    return Run(pairs, load, min(epochs), process.megabytes)
