"""qtl's defaults for Optuna's sweeper, however it is chosen."""

from functools import cache
from typing import Any

from hydra.core.config_store import ConfigStore
from hydra.core.plugins import Plugins


@cache
def set_search_defaults() -> None:
    """A search maximizes the dev score, outlives failed trials, and resumes when it is repeated."""
    Plugins.instance()  # which store their configs as they are found
    store = ConfigStore.instance()
    if "optuna.yaml" in store.list("hydra/sweeper"):
        _amend("hydra/sweeper/optuna.yaml", direction="maximize", max_failure_rate=1.0)
        for sampler in store.list("hydra/sweeper/sampler"):
            _amend(f"hydra/sweeper/sampler/{sampler}", seed=0)


def _amend(path: str, **defaults: Any) -> None:
    entry = ConfigStore.instance().load(path)
    for key in defaults.keys() & entry.node.keys():
        entry.node[key] = defaults[key]
    ConfigStore.instance().store(entry.name, entry.node, entry.group, entry.package, entry.provider)
