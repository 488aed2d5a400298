"""Each option's epoch and pair, over those of plain BWN."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

from experiments.bench.checkouts import time_scoring
from experiments.bench.measure import best_of, table, times
from experiments.bench.plan import Plan
from experiments.bench.processes import scratch
from experiments.bench.runs import model_file, new_pairs, one_epoch, time_epoch
from experiments.bench.workloads import STUDY_CELLS, sick

BWN = "quant=bwn"
OPTIONS = (
    BWN,
    *(f"quant={name}" for name in ("bc", "tc", "twn", "none")),
    f"{BWN} layernorm=on",
    f"{BWN} layernorm=activations",
    f"{BWN} recipe=paper",
    f"{BWN} quant_for.U=bc",
    f"{BWN} quant_for.U=twn",
    f"{BWN} quant_for.head=bwn",
    f"{BWN} quant_for.head=lsq4",
    f"{BWN} quant.group=30",
    f"{BWN} activations.bits=8",
    f"{BWN} activations.bits=4",
    f"{BWN} recipe.init=RUN",
)


def report(plan: Plan) -> Iterator[str]:
    yield (
        f"Time over that of `{BWN}`, for an epoch of {plan.optioned:,} SICK pairs and for one pair "
        "as under *Scoring*. All have `vectors.bits=1`. `RUN` is a finished run in full precision. "
        "The epochs take three times as many turns as elsewhere."
    )
    with scratch() as folder:
        columns = [column for cell in STUDY_CELLS for column in _costs(cell, plan, folder / cell)]
    header = (f"{cell}, {what}" for cell in STUDY_CELLS for what in ("epoch", "pair"))
    rows = ((f"`{o}`", *(times(column[o] / column[BWN]) for column in columns)) for o in OPTIONS)
    yield table(("", *header), rows)


def _costs(cell: str, plan: Plan, folder: Path) -> tuple[dict[str, float], ...]:
    work, unseen = sick(cell).sample(plan.optioned), sick(cell).sample(plan.scored)
    run, random = model_file(work, "quant=none", folder / "run").parent, Random(0)
    overrides = {o: f"{o.replace('RUN', str(run))} vectors.bits=1" for o in OPTIONS}
    files = {o: model_file(work, overrides[o], folder / str(n)) for n, o in enumerate(OPTIONS)}

    def pair(option: str) -> float:
        return time_scoring(files[option], new_pairs(unseen, random))

    rounds = 3 * plan.rounds  # an epoch is short, and every ratio rests on the same one
    turns = {o: partial(time_epoch, one_epoch(work, overrides[o])) for o in OPTIONS}
    epochs = {option: epoch.seconds for option, epoch in best_of(rounds, turns).items()}
    return epochs, best_of(plan.pair_rounds, {o: partial(pair, o) for o in OPTIONS})
