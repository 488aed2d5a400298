"""qtl's turns on a workload."""

from dataclasses import replace
from functools import cache
from pathlib import Path
from random import Random

import qtl
from experiments.bench.checkouts import Sentence
from experiments.bench.measure import Epoch
from experiments.bench.workloads import Workload
from qtl.sweep.options import settings_for
from qtl.training.result import Result


@cache
def _settings(overrides: str) -> qtl.Settings:
    return settings_for(["recipe.epochs=1", *overrides.split()])


def one_epoch(work: Workload, overrides: str = "quant=bwn") -> qtl.Settings:
    settings = _settings(f"model={work.cell} {overrides}")
    model = replace(settings.model, hidden=work.hidden)
    recipe = replace(settings.recipe, batch_size=work.batch_size)
    return replace(settings, model=model, recipe=recipe, data=work)


def _train(settings: qtl.Settings) -> Result:
    return qtl.train(settings, on_epoch=lambda *_: None)  # and so without a progress bar


def time_epoch(settings: qtl.Settings) -> Epoch:
    """As for the peers, trees become arrays off the clock."""
    (curves,) = _train(settings).curves
    return Epoch(curves["epoch_seconds"], curves["train_loss"])


def model_file(work: Workload, overrides: str, folder: Path) -> Path:
    """Speed does not depend on accuracy, so few pairs do; the file still holds all the words."""
    overrides += f" vectors.extra_words={len(work.vectors.words)}"
    return _train(one_epoch(work.sample(50), overrides)).save(folder)


def new_pairs(work: Workload, random: Random, text: bool = False) -> list[list[Sentence]]:
    """Pairs that no model has seen: the workload's trees with random words."""
    pairs = work.scrambled(random).pairs
    return [[" ".join(t.words) if text else (t.words, t.parents) for t in pair] for pair in pairs]


def small_model(folder: Path) -> Path:
    """A file with the sizes of `experiment=small`, barely trained."""
    return _train(_settings("experiment=small data=demo")).save(folder)
