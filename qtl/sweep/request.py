"""What a command line asks for: one run, a grid or a search."""

import random
import shlex
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, product
from math import prod

from hydra.core.hydra_config import HydraConfig
from hydra.types import RunMode
from omegaconf import DictConfig

from qtl.errors import require
from qtl.sweep.composer import Composer, Config, explained
from qtl.sweep.overrides import is_for_hydra, key_of

PROBES = 100  # points of a search's space that are composed before it starts


class Request:
    def __init__(self, composer: Composer, overrides: Sequence[str], multirun: bool = True) -> None:
        """Lists every job of a grid, or some that a search may try."""
        self.composer = composer
        self.overrides = _later_counts(map(composer.grammar.legal, overrides))
        fixed = [override for override in self.overrides if not self._is_swept(override)]
        self.master = composer.whole(composer.chosen(fixed))  # for its `hydra` node
        HydraConfig.instance().set_config(self.master.copy())  # for ${hydra:...}
        hydra = self.master.hydra
        self.is_search = not hydra.sweeper._target_.endswith(".BasicSweeper")
        self.is_sweep = (
            multirun or self.is_search or "grids" in self.master or hydra.mode is RunMode.MULTIRUN
        )
        size = hydra.sweeper.get("max_batch_size")
        require(size is None or size > 0, "hydra.sweeper.max_batch_size must be above 0.")

        space = _later_counts([*_params(self.master), *self.overrides])
        self.searched = [key_of(o) for o in space if self.is_search and self._is_swept(o)]
        for override in _params(self.master):  # Optuna would keep to the one value
            require(
                self._is_swept(override) or key_of(override) not in self.searched,
                f"hydra.sweeper.params fixes {override}, so it cannot be searched.",
            )
        jobs = self._probes(space) if self.is_search else list(self._grid(self.overrides))
        require(jobs, "The sweep is empty: one of its ranges or patterns holds no value.")
        require(
            self.is_sweep or len(jobs) == 1, "To sweep over several values, add -m (--multirun)."
        )
        composer.check(list(dict.fromkeys(chain.from_iterable(jobs))))
        self.jobs = jobs

    @cached_property
    def configs(self) -> list[Config]:
        return list(map(self.composer.config, self.jobs))

    @property
    def title(self) -> str:
        """The same for a sweep and its repeats."""
        typed = [override for override in self.overrides if key_of(override) != "rerun"]
        swept_first = sorted(typed, key=lambda override: not self._is_swept(override))
        return " ".join(override.removeprefix("quant@") for override in swept_first) or "defaults"

    def _is_swept(self, override: str) -> bool:
        grammar = self.composer.grammar
        return grammar.parse(grammar.legal(override)).is_sweep_override()

    def _grid(self, overrides: Sequence[str], within: Sequence[str] = ()) -> Iterator[list[str]]:
        """The overrides of each job: the experiment's grids, under the given ones."""
        expand = self.composer.grammar.expand
        given = [override for override in overrides if key_of(override) != "experiment"]
        for chosen in expand([override for override in overrides if override not in given]):
            require(not set(chosen) & set(within), f"The grids of {' '.join(chosen)} choose it.")
            is_masters = set(chosen) <= set(self.overrides)
            experiment = self.master if is_masters else self.composer.whole(chosen)
            for grid in _grids(experiment):
                line = [*chosen, *_params(experiment), *grid, *given]
                for override in filter(is_for_hydra, line):
                    require(False, f"{override}: a grid cannot change Hydra's own settings.")
                if any(key_of(override) == "experiment" for override in grid):
                    yield from self._grid(line[len(chosen) :], [*within, *chosen])
                else:
                    yield from expand(line)

    def _probes(self, space: Sequence[str]) -> list[list[str]]:
        require("grids" not in self.master, "An experiment with grids cannot be searched.")
        axes = self.composer.grammar.axes(space, is_search=True)
        if prod(map(len, axes)) <= PROBES:
            return [list(job) for job in product(*axes)]
        choose = random.Random(0).choice
        return [list(map(choose, axes)) for _ in range(PROBES)]


def _later_counts(overrides: Iterable[str]) -> list[str]:
    return list({key_of(override): override for override in overrides}.values())


def _params(config: DictConfig) -> list[str]:
    with explained():
        params = config.hydra.sweeper.get("params") or {}
        return [f"{key}={value}" for key, value in params.items()]


def _grids(config: DictConfig) -> list[list[str]]:
    with explained():
        grids = config.get("grids") or [""]
        return [shlex.split(grid) if isinstance(grid, str) else list(grid) for grid in grids]
