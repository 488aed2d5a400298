"""`experiment=small` beside WordLlama: training it, a pair, a search, and a growing index."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from random import Random

import qtl
from experiments.bench.checkouts import time_scoring
from experiments.bench.measure import best_of, seconds_of, table, times
from experiments.bench.peers import wordllama
from experiments.bench.plan import Plan
from experiments.bench.processes import command, fresh_process, scratch
from experiments.bench.runs import small_model
from experiments.bench.workloads import reworded
from qtl.data.stsb import Stsb
from qtl.data.transfer import banking77

SMALL = "experiment=small data=stsb"
GROW = """
import sys, time, qtl
model, queries, texts = qtl.load(sys.argv[1]), *(open(f).read().split("\\n") for f in sys.argv[2:])
model.index(queries)
start = time.perf_counter()
index = model.index(texts)
print(time.perf_counter() - start, index.vectors.nbytes)
for _ in range(3):
    start = time.perf_counter()
    [index.search(query) for query in queries]
    middle = time.perf_counter()
    [index.vectors.max() for _ in queries]
    print((middle - start) / len(queries), (time.perf_counter() - middle) / len(queries))
"""
GROWTH_QUERIES = 10


def report(plan: Plan) -> Iterator[str]:
    texts, queries = (split.left for split in banking77())
    with scratch() as folder:
        small_model(folder / "demo")  # compiles
        pairs = Random(0).sample(Stsb().corpus().test.examples, plan.scored)
        seconds = command(folder, *plan.run(f"{SMALL} hydra.run.dir=run"))
        file = folder / "run" / "model.safetensors"
        yield (
            f"`python -m qtl.run {SMALL}` takes {seconds:.0f} s on one core, or "
            f"{times(seconds / 60)} a minute, and leaves {file.stat().st_size:,} bytes."
        )
        yield (
            f"Both start from text. A round has {plan.scored:,} pairs of the STS Benchmark's test "
            f"split, and as many of Banking77's test questions to find the nearest five of its "
            f"{len(texts):,} training texts. WordLlama's embeddings are stored at length 1, and "
            "searched with NumPy, which is faster than any search of its own."
        )
        yield _beside_wordllama(file, pairs, texts, Random(0).sample(queries, plan.scored), plan)
        yield "### A growing index"
        yield (
            "A new process for each size. The texts have Banking77's lengths and random words of "
            "it. *One read* is the time to find the largest number among the vectors, which grows "
            "faster than they do once they leave the processor's caches."
        )
        yield _growth(file, texts, queries[:GROWTH_QUERIES], plan)


def _beside_wordllama(
    file: Path,
    pairs: Sequence[tuple[str, ...]],
    texts: Sequence[str],
    queries: Sequence[str],
    plan: Plan,
) -> str:
    ours, theirs = qtl.load(file), wordllama.load()
    index, stored = ours.index(texts), wordllama.Stored(theirs, texts)

    def each(call: Callable[..., object], examples: Sequence[tuple[str, ...]]) -> float:
        return seconds_of(lambda: [call(*example) for example in examples]) / len(examples)

    def their_pair() -> float:
        """Just loaded, as qtl's model is: the tokenizer remembers whole sentences."""
        similarity = wordllama.load().similarity
        similarity(*pairs[0])
        return each(similarity, pairs[1:])

    rows: dict[str, list[Callable[[], float]]] = {
        "One pair": [partial(time_scoring, file, pairs), their_pair],
        "A search": [partial(each, one.search, [*zip(queries)]) for one in (index, stored)],
        "Indexing, a text": [
            lambda: seconds_of(lambda: qtl.load(file).index(texts)) / len(texts),
            lambda: seconds_of(lambda: wordllama.Stored(theirs, texts)) / len(texts),
        ],
    }
    seconds = {name: best_of(plan.rounds, dict(enumerate(turns))) for name, turns in rows.items()}
    return table(
        ("", "qtl, µs", "WordLlama, µs", "qtl's speed over it"),
        (
            (name, f"{s[0] * 1e6:.0f}", f"{s[1] * 1e6:.0f}", times(s[1] / s[0]))
            for name, s in seconds.items()
        ),
    )


def _growth(file: Path, texts: Sequence[str], queries: Sequence[str], plan: Plan) -> str:
    words, rows = " ".join(texts).split(), []
    sizes = plan.indexed // 100, plan.indexed // 10, plan.indexed
    files = file.with_name("queries.txt"), file.with_name("texts.txt")
    files[0].write_text("\n".join(" ".join(query.split()) for query in queries))
    searches = []
    for size in sizes:
        files[1].write_text("\n".join(reworded(texts, size, words, Random(0))))
        process = fresh_process(GROW, file, *files)
        building, size_bytes, *rounds = process.printed
        search, read = min(rounds[0::2]), min(rounds[1::2])
        searches.append(search)
        rows.append(
            (
                f"{size:,}",
                times(size / sizes[0]),
                f"{search * 1e3:.2f}",
                times(search / searches[0]),
                times(search / read),
                f"{building:.1f}",
                f"{size_bytes / 1e6:,.0f}",
                f"{process.megabytes:,.0f}",
            )
        )
    of_search = "A search, ms", "Growth", "Time over one read"
    return table(("Texts", "Growth", *of_search, "Building, s", "Vectors, MB", "Peak, MB"), rows)
