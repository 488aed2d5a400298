"""The `hydra` node of each job, made from the sweep's without composing anything again."""

import copy
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from hydra.core.config_loader import ConfigLoader
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf, open_dict, read_write

from qtl.sweep.composer import Config, explained
from qtl.sweep.journal import JOB_NUMBER, Journal
from qtl.sweep.overrides import key_of, literal


class FolderNames:
    """Resolves `hydra.run.dir`, `hydra.sweep.dir` and `.subdir`, which may use a job's values."""

    def __init__(self, master: DictConfig, is_sweep: bool) -> None:
        self._hydra: Any = OmegaConf.to_container(master.hydra)
        self._config = OmegaConf.create({"hydra": self._hydra})
        self._keys = [("sweep", "dir"), ("sweep", "subdir")] if is_sweep else [("run", "dir")]
        self._resolved: dict[str, str] = {}

    def of(self, config: Config, number: int) -> tuple[Path, Path]:
        """The folder of the whole command, and the job's."""
        naming = self._hydra["job"]["config"]["override_dirname"]
        known = config.values | {
            "hydra.job.num": number,
            "hydra.job.id": number,
            "hydra.job.override_dirname": _override_dirname(config.overrides, naming),
            "hydra.runtime.choices": config.hydra_choices,
        }
        root, *below = (self._resolve(node, name, known) for node, name in self._keys)
        return Path(root).expanduser().resolve(), Path(root, *below).expanduser().resolve()

    def _resolve(self, node: str, name: str, known: dict[str, Any]) -> str:
        """OmegaConf is slow, so it is given only the values that the name mentions, once."""
        hydra = self._hydra
        text = str([hydra[node][name], hydra["job"]["name"], hydra["run"], hydra["sweep"]["dir"]])
        used = {key: value for key, value in known.items() if key.rpartition(".")[2] in text}
        if (case := f"{node}.{name} {used}") not in self._resolved:
            for key, value in used.items():
                OmegaConf.update(self._config, key, _literal(value), merge=False)
            current: Any = HydraConfig.instance()  # for ${hydra:...}
            before, current.cfg = current.cfg, self._config
            try:
                with explained():
                    self._resolved[case] = str(self._config.hydra[node][name])
            finally:
                current.cfg = before
        return self._resolved[case]


class PlannedLoader(ConfigLoader):
    """Gives a launcher each job's config as it was planned, whatever was edited since."""

    def __init__(self, journal: Journal, loader: ConfigLoader) -> None:
        self._journal, self._loader = journal, loader

    @staticmethod
    def overrides(config: Config, number: int) -> list[str]:
        """What a launcher is given for a job."""
        return [*config.overrides, f"+hydra.job.env_set.{JOB_NUMBER}={number}"]

    def load_sweep_config(
        self, master_config: DictConfig, sweep_overrides: list[str]
    ) -> DictConfig:
        number = int(sweep_overrides[-1].partition("=")[2])
        plan = self._journal.plan(number)
        config = copy.deepcopy(master_config)
        with open_dict(config), read_write(config.hydra):
            for key in set(config) - {"hydra"}:
                del config[key]
            config.update(_literal(plan.config.values))
            hydra, overrides = config.hydra, plan.config.overrides
            hydra.sweep.subdir = literal(plan.folder)
            hydra.overrides.task = overrides
            hydra.runtime.choices.update(
                {k: v for k, v in plan.config.hydra_choices.items() if not k.startswith("hydra/")}
            )
            hydra.job.env_set[JOB_NUMBER] = str(number)
            naming = hydra.job.config.override_dirname
            hydra.job.override_dirname = literal(_override_dirname(overrides, naming))
        return config

    def load_configuration(self, *args: Any, **kwargs: Any) -> DictConfig:
        return self._loader.load_configuration(*args, **kwargs)

    def get_search_path(self) -> Any:
        return self._loader.get_search_path()

    def get_sources(self) -> Any:
        return self._loader.get_sources()

    def list_groups(self, parent_name: str) -> list[str]:
        return self._loader.list_groups(parent_name)

    def get_group_options(self, *args: Any, **kwargs: Any) -> list[str]:
        return self._loader.get_group_options(*args, **kwargs)

    def compute_defaults_list(self, *args: Any, **kwargs: Any) -> Any:
        return self._loader.compute_defaults_list(*args, **kwargs)


def _override_dirname(overrides: Iterable[str], naming: Mapping[str, Any]) -> str:
    excluded = set(naming["exclude_keys"])
    kept = sorted(o.removeprefix("quant@") for o in overrides if key_of(o) not in excluded)
    return str(naming["item_sep"].join(kept).replace("=", naming["kv_sep"]))


def _literal(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _literal(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(_literal, value))
    return literal(value) if isinstance(value, str) else value
