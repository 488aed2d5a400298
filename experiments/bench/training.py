"""An epoch on SICK beside the peers and the floor; compile time and memory."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from experiments.bench import floor
from experiments.bench.measure import best_of, fresh_process, table
from experiments.bench.peers import peers
from experiments.bench.plan import Plan
from experiments.bench.runs import LAYERNORMS, QUANTIZERS, one_epoch, time_epoch
from experiments.bench.workloads import CELLS, Workload, sick

RUN = """
import sys, qtl
from qtl.nn.quantizers import BWN
from qtl.training.settings import Model, Recipe, Settings
qtl.train(Settings(model=Model(cell=sys.argv[1]), quant=BWN(), recipe=Recipe(epochs=1)))
"""


def report(plan: Plan) -> Iterator[str]:
    yield "## Training"
    yield (
        f"One epoch on {plan.sick:,} SICK pairs in batches of 25, with all its costs: batching, "
        "quantizing and the optimizer. DyNet autobatches; with *sharing*, the benchmark's DyNet "
        "code also computes each distinct word and subtree once a batch, as qtl does."
    )
    for shape in CELLS:
        yield from _epochs(sick(shape).sample(plan.sick), plan)
    yield "### Compiling, and memory"
    yield "A new process that trains `quant=bwn` for one epoch on all of SICK, and tests it."
    header = "Cell", "Cold cache, s", "Warm cache, s", "Compiling, s", "Cold, MB", "Warm, MB"
    yield table(header, map(_whole_run, CELLS.values()))


def _epochs(work: Workload, plan: Plan) -> Iterator[str]:
    others = peers("time_epoch", work)
    variants = {f"qtl {name}": choices for name, choices in (QUANTIZERS | LAYERNORMS).items()}
    for choices in variants.values():
        time_epoch(one_epoch(work.sample(50), **choices))  # compiles
    ours = {name: partial(time_epoch, one_epoch(work, **c)) for name, c in variants.items()}
    epochs = best_of(plan.rounds, others | ours)

    fastest_peer = min(epochs[name].seconds for name in others)
    operations = floor.operations(work)
    least = operations / floor.rate()
    yield f"### `model={CELLS[work.shape]}`"
    yield table(
        ("", "Seconds", "Speed over the fastest peer", "Time over bwn's", "Floor's share", "Loss"),
        (
            (
                name,
                f"{seconds:.2f}",
                f"{fastest_peer / seconds:.2f}×",
                f"{seconds / epochs['qtl bwn'].seconds:.2f}×",
                f"{least / seconds:.0%}",
                f"{loss:.3f}",
            )
            for name, (seconds, loss) in epochs.items()
        ),
    )
    yield (
        f"The floor is {least:.2f} s: the epoch's {operations / 1e9:.1f} GFLOP of matrix products "
        f"at the {floor.rate() / 1e9:.0f} GFLOP/s of one large product."
    )


def _whole_run(cell: str) -> tuple[str, ...]:
    with TemporaryDirectory() as kernels:
        cold, warm = (fresh_process(RUN, cell, kernels=Path(kernels)) for _ in range(2))
    seconds = (f"{s:.1f}" for s in (cold.seconds, warm.seconds, cold.seconds - warm.seconds))
    return cell, *seconds, f"{cold.megabytes:.0f}", f"{warm.megabytes:.0f}"
