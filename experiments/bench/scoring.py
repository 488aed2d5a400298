"""Scoring from a model file: one pair, and many."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

from experiments.bench.checkouts import in_checkout, rival, save_model, time_scoring
from experiments.bench.measure import best_of, table, times
from experiments.bench.peers import peers
from experiments.bench.plan import Plan
from experiments.bench.processes import scratch
from experiments.bench.runs import model_file, new_pairs
from experiments.bench.workloads import STUDY_CELLS, Workload, sick

PEERS_BULK = 100  # pairs a call
QUANTIZERS = {"bwn": 1, "bc": 1, "tc": 1, "twn": 1, "none": 32}  # and their `vectors.bits`
Timer = Callable[..., float]  # as `time_scoring`, with its file


def report(plan: Plan) -> Iterator[str]:
    yield (
        f"Each round scores {plan.scored:,} pairs that qtl has never seen: SICK's trees with "
        "random words. Trees are given, except *from text*, where qtl also tokenizes and builds "
        "balanced trees. Quantized models have `vectors.bits=1`; `none` is qtl's float32 path. "
        f"In bulk, qtl gets all pairs in one call and the peers {PEERS_BULK} a call."
    )
    for cell in STUDY_CELLS:
        yield f"### `model={cell}`"
        with scratch() as folder:
            yield _speeds(sick(cell).sample(plan.scored), plan, folder)


def _models(work: Workload, plan: Plan, folder: Path) -> Iterator[tuple[str, Path, Timer]]:
    if other := plan.against:
        for kind in "BWN", "TWN":
            file = in_checkout(other, save_model, work.cell, kind, folder / "other" / kind)
            timer = partial(in_checkout, other, time_scoring, file)
            yield f"{rival(other)} {kind.lower()}", file, timer
    for name, bits in QUANTIZERS.items():
        file = model_file(work, f"quant={name} vectors.bits={bits}", folder / name)
        yield f"qtl {name}", file, partial(time_scoring, file)


def _speeds(work: Workload, plan: Plan, folder: Path) -> str:
    random, sizes = Random(0), {}
    contenders: dict[tuple[str, str], Callable[[], float]] = {}

    def turn(timer: Timer, way: str) -> float:
        return timer(new_pairs(work, random, text=way == "text"), way == "bulk")

    for way, size in (("one", 1), ("bulk", PEERS_BULK)):
        others = peers("time_scoring", replace(work.scrambled(random), batch_size=size))
        contenders |= {(name, way): peer for name, peer in others.items()}
    for name, file, timer in _models(work, plan, folder):
        sizes[name] = f"{file.stat().st_size / 1000:,.0f}"
        contenders |= {(name, way): partial(turn, timer, way) for way in ("one", "bulk", "text")}
    seconds = best_of(plan.pair_rounds, contenders)

    fastest_peer = min(seconds[name, "one"] for name in others)
    ratios = "Speed over the fastest peer", "Time over qtl bwn's"
    return table(
        ("", "One pair, µs", *ratios, "From text, µs", "Bulk, pairs/s", "kB"),
        (
            (
                name,
                f"{seconds[name, 'one'] * 1e6:.0f}",
                times(fastest_peer / seconds[name, "one"]),
                times(seconds[name, "one"] / seconds["qtl bwn", "one"]),
                f"{seconds[name, 'text'] * 1e6:.0f}" if name in sizes else "",
                f"{1 / seconds[name, 'bulk']:,.0f}",
                sizes.get(name, ""),
            )
            for name in (*others, *sizes)
        ),
    )
