"""qtl's two Hydra plugins. Hydra takes plugins from this package alone, and imports it for every
application, so they only hand over to the sweep, which is qtl's task function."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from hydra.core.plugins import Plugins
from hydra.core.utils import JobReturn
from hydra.plugins.launcher import Launcher
from hydra.plugins.sweeper import Sweeper
from hydra.types import HydraContext, TaskFunction
from omegaconf import DictConfig, OmegaConf

if TYPE_CHECKING:
    from qtl.sweep.sweep import Sweep


class GridSweeper(Sweeper):
    """Stands in for Hydra's basic sweeper, which composes every job in full to check it and raises
    at the first failed one. The grid was expanded and checked before Hydra started."""

    def __init__(self, max_batch_size: int | None, params: object) -> None:
        self._max_batch_size = max_batch_size

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._sweep = cast("Sweep", task_function)
        self._launcher = Plugins.instance().instantiate_launcher(
            hydra_context, task_function, config
        )

    def sweep(self, arguments: list[str]) -> list[Sequence[JobReturn]]:
        jobs = self._sweep.to_do()
        size = self._max_batch_size or len(jobs) or 1
        return [self._launcher.launch(jobs[at : at + size], at) for at in range(0, len(jobs), size)]


class SweepLauncher(Launcher):
    """Stands between any sweeper and the chosen launcher, so that every job is checked, skipped if
    it has finished before, followed, and tried again if its process dies."""

    def __init__(self, **chosen_launchers_fields: Any) -> None:
        pass

    def setup(
        self, *, hydra_context: HydraContext, task_function: TaskFunction, config: DictConfig
    ) -> None:
        self._sweep = cast("Sweep", task_function)
        self._context, self._config = hydra_context, config
        config.hydra.launcher._target_ = self._sweep.launcher.target
        OmegaConf.save(config, Path(config.hydra.sweep.dir, "multirun.yaml"))

    def launch(
        self, job_overrides: Sequence[Sequence[str]], initial_job_idx: int
    ) -> Sequence[JobReturn]:
        return self._sweep.launch(job_overrides, self._context, self._config)
