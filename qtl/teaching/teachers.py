"""Teachers learn from the training split alone, and keep their last epoch: dev chooses nothing."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
from tqdm import trange

from qtl.data.pairs import write_pairs
from qtl.errors import require
from qtl.metrics import pearson
from qtl.runtime.model import load
from qtl.teaching.candidates import candidates
from qtl.training.run import train
from qtl.training.settings import Settings

log = logging.getLogger(__name__)

MAX_PAIRS = 1_000_000


class Teacher(Protocol):
    def scores(self, settings: Settings, pairs: NDArray[np.int32]) -> NDArray[np.float64]:
        """Learn the settings' training split, then score these pairs of its sentences."""


@dataclass(frozen=True)
class Ensemble:
    """The mean of several qtl runs of the same settings, each with a seed of its own."""

    runs: int

    def __post_init__(self) -> None:
        require(self.runs > 0, f"an ensemble needs at least one run, not {self.runs}")

    def scores(self, settings: Settings, pairs: NDArray[np.int32]) -> NDArray[np.float64]:
        trees, recipe = settings.dataset().trees, replace(settings.recipe, keep="last")
        total = np.zeros(len(pairs))
        for run in trange(self.runs, desc="Training the ensemble", unit="run"):
            result = train(replace(settings, recipe=recipe, seed=settings.seed + run))
            with TemporaryDirectory() as folder:
                model = load(result.save(folder), unknown="zeros")
            total += model.score_many((trees[a], trees[b]) for a, b in pairs)
        return total / self.runs


def teach(settings: Settings, teachers: Sequence[Teacher], out: Path, count: int) -> None:
    """Write up to `count` extra pairs with the mean of the teachers' scores."""
    require(0 < count <= MAX_PAIRS, f"the number of pairs must be from 1 to {MAX_PAIRS:,}")
    inputs = filter(None, [*settings.data.editable_files, settings.vectors.path])
    require(out.resolve() not in map(Path.resolve, inputs), f"{out} is an input: write elsewhere")
    data = settings.dataset()
    require(not data.labels, f"a teacher gives scores, and {data.name} has labels")
    extra = candidates(data, count, settings.seed)
    require(len(extra), f"the training sentences of {data.name} make no new pair")

    scores = []
    for teacher in teachers:
        scores.append(teacher.scores(settings, np.concatenate([extra, data.dev.pairs])))
        log.info(
            "%s: dev Pearson %.4f", teacher, pearson(data.dev.scores, scores[-1][len(extra) :])
        )
    taught, on_dev = np.split(np.mean(scores, axis=0), [len(extra)])

    left, right = ([data.texts[sentence] for sentence in side] for side in extra.T)
    write_pairs(out, left, right, taught.round(4).clip(*data.score_range))
    on_dev_pearson = pearson(data.dev.scores, on_dev)
    log.info(
        "Wrote %d pairs to %s. Their teacher's dev Pearson: %.4f", len(extra), out, on_dev_pearson
    )
