"""Ten times SICK's pairs, from a user's files: time to load, time for an epoch, and memory."""

from collections.abc import Iterator
from pathlib import Path
from random import Random

from experiments.bench.measure import table, times
from experiments.bench.plan import Plan
from experiments.bench.processes import cache_without, fresh_process, scratch
from experiments.bench.runs import one_epoch, time_epoch
from experiments.bench.workloads import reworded, sick
from qtl.data.pairs import write_pairs
from qtl.data.sick import Sick

TIMES = 10
RUN = """
import sys, time
from pathlib import Path
from qtl import Recipe, Settings, train
from qtl.data.files import Files
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors
from qtl.nn.quantizers import BWN

folder, recipe = Path(sys.argv[1]), Recipe(epochs=int(sys.argv[2]))
data = Files(*(folder / f"{split}.tsv" for split in ("train", "dev", "test")), range=(1, 5))
vectors = Vectors(folder / "vectors.txt")
settings = Settings(quant=BWN(), recipe=recipe, data=data, trees=Balanced(), vectors=vectors)
start = time.perf_counter()
settings.dataset()
print(time.perf_counter() - start)
train(settings, on_epoch=lambda _, curves: print(curves["epoch_seconds"]))
"""


def report(plan: Plan) -> Iterator[str]:
    yield (
        "A new process loads three files of pairs and a text file of vectors, makes balanced "
        "trees, and trains child-sum with `quant=bwn`. The sentences have SICK's lengths and "
        "random words, so none comes twice. The small run counts the faster of two epochs, and "
        "the large one its only epoch."
    )
    work, rows = sick("childsum"), []
    time_epoch(one_epoch(work.sample(50)))  # compiles
    lines = [f"{w} {' '.join(v.astype(str))}\n" for w, v in zip(*work.vectors, strict=True)]
    for copies, epochs in (1, 2), (TIMES, 1):
        with scratch() as folder, cache_without("vectors") as cache:
            (folder / "vectors.txt").write_text("".join(lines), encoding="utf-8")
            pairs = _write_splits(folder, copies, work.vectors.words, plan)
            process = fresh_process(RUN, folder, epochs, cache=cache)
        load, *seconds = process.printed
        rows.append((pairs, load, min(seconds), process.megabytes))
    _, first_load, first_epoch, _ = rows[0]
    yield table(
        ("Pairs", "Loading, s", "Growth", "Epoch, s", "Growth", "Peak, MB"),
        (
            (
                f"{pairs:,}",
                *(f"{load:.2f}", times(load / first_load)),
                *(f"{epoch:.2f}", times(epoch / first_epoch)),
                f"{peak:.0f}",
            )
            for pairs, load, epoch, peak in rows
        ),
    )


def _write_splits(folder: Path, copies: int, words: list[str], plan: Plan) -> int:
    corpus, random, pairs = Sick().corpus(), Random(0), 0
    for name, split in (("train", corpus.train), ("dev", corpus.dev), ("test", corpus.test)):
        size = len(split) * plan.sick // len(corpus.train)
        left, right = (
            reworded(side[:size], size * copies, words, random)
            for side in (split.left, split.right)
        )
        write_pairs(folder / f"{name}.tsv", left, right, [*split.scores[:size]] * copies)
        pairs += len(left)
    return pairs
