"""Scoring from a model file: one pair, many pairs, and a process's first."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

import qtl
from experiments.bench.measure import best_of, fresh_process, seconds_of, table
from experiments.bench.peers import peers
from experiments.bench.plan import Plan
from experiments.bench.runs import QUANTIZERS, one_epoch
from experiments.bench.workloads import CELLS, Workload, sick
from qtl.data.vectors import Vectors

PEERS_BULK = 100  # pairs a call
FIRST_SCORE = """
import sys, qtl
qtl.load(sys.argv[1], trees="balanced").score("A man is playing a guitar", "A person is playing")
"""


def report(plan: Plan) -> Iterator[str]:
    yield "## Scoring"
    yield (
        f"Each round scores {plan.scored:,} pairs that qtl has never seen: SICK's trees with "
        "random words. Trees are given, except *from text*, where qtl also tokenizes and builds "
        "balanced trees. Quantized models have `vectors.bits=1`; `none` is qtl's float32 path. "
        f"In bulk, qtl gets all pairs in one call and the peers {PEERS_BULK} a call."
    )
    starts = []
    with TemporaryDirectory() as scratch:
        for shape, cell in CELLS.items():
            files = _train(sick(shape).sample(50), Path(scratch, cell))
            yield f"### `model={cell}`"
            yield _speeds(sick(shape).sample(plan.scored), files, plan)
            starts.append((cell, *_first_score(files["qtl bwn"])))
    yield "### The first score"
    yield "From the start of a new process that loads the `quant=bwn` file and scores one pair."
    yield table(("Cell", "Cold cache, s", "Warm cache, s", "Cold, MB", "Warm, MB"), starts)


def _train(work: Workload, folder: Path) -> dict[str, Path]:
    """Speed does not depend on accuracy, so few pairs do; the files still hold all SICK's words."""
    files = {}
    for name, choices in QUANTIZERS.items():
        bits = 1 if choices["quant"].bits < 32 else 32
        vectors = Vectors(bits=bits, extra_words=len(work.vectors.words))
        (folder / name).mkdir(parents=True)
        qtl.train(one_epoch(work, vectors=vectors, **choices)).save(folder / name)
        files[f"qtl {name}"] = folder / name / "model.safetensors"
    return files


def _speeds(work: Workload, files: dict[str, Path], plan: Plan) -> str:
    random = Random(0)
    contenders: dict[tuple[str, str], Callable[[], float]] = {}
    for way, size in (("one", 1), ("bulk", PEERS_BULK)):
        others = peers("time_scoring", replace(work.scrambled(random), batch_size=size))
        contenders |= {(name, way): turn for name, turn in others.items()}
    for name, file in files.items():
        for way in ("one", "bulk", "text"):
            contenders[name, way] = partial(_time_scoring, file, way, work, random)
    times = best_of(plan.rounds, contenders)

    fastest_peer = min(times[name, "one"] for name in others)
    return table(
        ("", "One pair, µs", "Speed over the fastest peer", "From text, µs", "Bulk, pairs/s", "kB"),
        (
            (
                name,
                f"{times[name, 'one'] * 1e6:.0f}",
                f"{fastest_peer / times[name, 'one']:.1f}×",
                f"{times[name, 'text'] * 1e6:.0f}" if name in files else "",
                f"{1 / times[name, 'bulk']:,.0f}",
                f"{files[name].stat().st_size / 1000:,.0f}" if name in files else "",
            )
            for name in (*others, *files)
        ),
    )


def _time_scoring(file: Path, way: str, work: Workload, random: Random) -> float:
    """Seconds a pair, from a model that has scored only one other pair."""
    model = qtl.load(file, trees="balanced" if way == "text" else None)
    first, *trees = work.scrambled(random).pairs
    pairs = [(" ".join(a.words), " ".join(b.words)) for a, b in trees] if way == "text" else trees
    model.score(*first)  # compiles
    if way == "bulk":
        return seconds_of(lambda: model.score_many(pairs)) / len(pairs)
    return seconds_of(lambda: [model.score(a, b) for a, b in pairs]) / len(pairs)


def _first_score(file: Path) -> list[str]:
    with TemporaryDirectory() as kernels:
        runs = [fresh_process(FIRST_SCORE, file, kernels=Path(kernels)) for _ in range(2)]
    return [f"{run.seconds:.2f}" for run in runs] + [f"{run.megabytes:.0f}" for run in runs]
