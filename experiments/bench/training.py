"""An epoch beside the peers and the floor; compile time and memory."""

from collections.abc import Callable, Iterator
from functools import partial

from experiments.bench import floor
from experiments.bench.checkouts import HERE, epoch_on_sick, in_checkout, rival
from experiments.bench.measure import Epoch, best_of, table, times
from experiments.bench.peers import DYNET, TORCH_GRU, peers
from experiments.bench.plan import FULL, Plan
from experiments.bench.processes import cold_and_warm
from experiments.bench.runs import one_epoch, time_epoch
from experiments.bench.workloads import STUDY_CELLS, SomeOfSst, Workload, sick, sst
from qtl import Model, Recipe, Settings
from qtl.data.vectors import Pieces
from qtl.nn.quantizers import BWN

RUN = """
import sys, qtl
from qtl.nn.quantizers import BWN
qtl.train(qtl.Settings(qtl.Model(sys.argv[1]), BWN(), recipe=qtl.Recipe(epochs=1)))
"""
Turns = dict[str, Callable[[], Epoch]]


def report(plan: Plan) -> Iterator[str]:
    yield (
        f"One epoch of `quant=bwn` on {plan.sick:,} SICK pairs in batches of 25, with all its "
        "costs: batching, quantizing and the optimizer. DyNet autobatches; with *sharing*, the "
        "benchmark's DyNet code also computes each distinct word and subtree once a batch, as qtl "
        "does."
    )
    for cell in STUDY_CELLS:
        work = sick(cell).sample(plan.sick)
        yield f"### `model={cell}`"
        epochs = _race(plan, work, one_epoch(work), _other_checkout(plan, cell))
        yield _table(epochs, DYNET.name)
        operations = floor.operations(work)
        least = operations / floor.rate()
        yield (
            f"The floor is {least:.2f} s, or {least / epochs['qtl'].seconds:.0%} of qtl's time: "
            f"the epoch's {operations / 1e9:.1f} GFLOP of matrix products at the "
            f"{floor.rate() / 1e9:.0f} GFLOP/s of one large product."
        )

    yield "### `model=gru`"
    yield "The peer is the benchmark's own torch code for the same cell, batched by height."
    work = sick("gru").sample(plan.sick)
    yield _table(_race(plan, work, one_epoch(work), {}), TORCH_GRU.name)

    yield "### `data=sst model=binary`, with a loss at every node"
    yield (
        f"A random {plan.sst:,} of the 8,544 training sentences, with frozen pieces. qtl sums a "
        "word's pieces on the clock, and DyNet is given the sums."
    )
    source = SomeOfSst(plan.sst)
    ours = Settings(Model("binary"), BWN(), recipe=Recipe(epochs=1), data=source, vectors=Pieces())
    yield _table(_race(plan, sst(source), ours, {}), DYNET.name)

    yield "### Compiling, and memory"
    yield (
        "A new process that trains `quant=bwn` for one epoch on all of SICK, and tests it, without "
        "and then with the cached kernels. The data is cached in both, and *compiling* is their "
        "difference."
    )
    header = ["", "Cold, s", "Warm, s", "Compiling, s", "Cold, MB", "Warm, MB"]
    header += ["Compiling over the other's", "Cold over the other's"] if plan.against else []
    yield table(header, (row for cell in STUDY_CELLS for row in _first_runs(plan, cell)))


def _other_checkout(plan: Plan, cell: str) -> Turns:
    if not (checkout := plan.against):
        return {}

    def turn() -> Epoch:
        seconds, loss = in_checkout(checkout, epoch_on_sick, cell)
        return Epoch(seconds * plan.sick / FULL.sick, loss)  # it has all of SICK, even in a trial

    turn()  # compiles
    return {rival(checkout): turn}


def _race(plan: Plan, work: Workload, ours: Settings, others: Turns) -> dict[str, Epoch]:
    time_epoch(ours)  # compiles
    turns = peers("time_epoch", work) | others | {"qtl": partial(time_epoch, ours)}
    return best_of(plan.rounds, turns)


def _table(epochs: dict[str, Epoch], usual: str) -> str:
    ours, theirs = epochs["qtl"].seconds, epochs[usual].seconds
    return table(
        ("", "Seconds", f"Speed over {usual}", "qtl's speed over it", "Loss"),
        (
            (name, f"{seconds:.2f}", times(theirs / seconds), times(seconds / ours), f"{loss:.3f}")
            for name, (seconds, loss) in epochs.items()
        ),
    )


def _first_runs(plan: Plan, cell: str) -> Iterator[list[str]]:
    checkouts = {f"{cell}, {rival(plan.against)}": plan.against} if plan.against else {}
    runs = {n: cold_and_warm(RUN, cell, checkout=c) for n, c in (checkouts | {cell: HERE}).items()}
    other_cold, other_warm = next(iter(runs.values()))
    for name, (cold, warm) in runs.items():
        compiling = cold.seconds - warm.seconds
        row = [name, *(f"{s:.1f}" for s in (cold.seconds, warm.seconds, compiling))]
        row += f"{cold.megabytes:.0f}", f"{warm.megabytes:.0f}"
        if plan.against:
            row.append(times(compiling / (other_cold.seconds - other_warm.seconds)))
            row.append(times(cold.seconds / other_cold.seconds))
        yield row
