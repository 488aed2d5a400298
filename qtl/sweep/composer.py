"""Overrides → configs. Nothing here imports torch or MLflow, so a typing error is found at once."""

import copy
import logging
import shlex
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import version
from hydra._internal.config_loader_impl import ConfigLoaderImpl
from hydra._internal.defaults_list import create_defaults_list
from hydra._internal.utils import create_config_search_path
from hydra.core.config_search_path import SearchPathQuery
from hydra.core.hydra_config import HydraConfig
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Override
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qtl.errors import QtlError, require
from qtl.sweep.overrides import Grammar

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
AXES = ("model", "quant", "layernorm", "recipe", "data", "trees")


@dataclass(frozen=True)
class Config:
    """One job's resolved config, and the option that it chose on each axis."""

    values: dict[str, Any]
    choices: dict[str, str]

    @staticmethod
    def of(config: DictConfig, choices: Mapping[str, Any]) -> "Config":
        with explained():
            values = cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
        values.pop("grids", None)
        for axis in AXES:
            require(choices.get(axis), f"A run needs a choice for {axis}.")
        return Config(values, {axis: choices[axis] for axis in AXES})


class Composer:
    """Composes from the built-in option files and the user's own, which come first."""

    def __init__(self, config_dir: Path | None = None, hydra_overrides: Sequence[str] = ()) -> None:
        version.setbase("1.3")
        setup_globals()
        self.config_dir = config_dir
        self.loader = _loader(config_dir, before="main")
        self.grammar = Grammar(self.loader)
        self.hydra_overrides = [self.grammar.legal(override) for override in hydra_overrides]
        self._files = _OptionFiles(self.loader, self.hydra_overrides)
        self.options = self._files.options
        if config_dir and str(config_dir) not in sys.path:
            sys.path.append(str(config_dir))  # a user's class may lie beside its option file

    def announce_replacements(self) -> None:
        if self.config_dir and not self.config_dir.samefile(BUILT_IN):
            for file in sorted(BUILT_IN.rglob("*.yaml")):
                if (own := self.config_dir / file.relative_to(BUILT_IN)).exists():
                    log.info("Using %s in place of the built-in file of that name.", own)

    def jobs(self, overrides: Sequence[str]) -> list[list[str]]:
        """The overrides of each job: the experiment's grids, under the command line's."""
        overrides = [self.grammar.legal(override) for override in overrides]
        jobs = []
        for chosen in self.grammar.expand([o for o in overrides if o.startswith("experiment=")]):
            experiment = self.whole(chosen)
            HydraConfig.instance().set_config(copy.deepcopy(experiment))  # for ${hydra:...}
            params = experiment.hydra.sweeper.get("params") or {}
            shared = [f"{key}={value}" for key, value in params.items()]
            for grid in experiment.get("grids") or [""]:
                own = shlex.split(grid) if isinstance(grid, str) else list(grid)
                jobs += self.grammar.expand([*shared, *own, *overrides, *chosen])
        for job in jobs:
            self._choices(job)
        return jobs

    def whole(self, overrides: Sequence[str]) -> DictConfig:
        """A job's config as Hydra composes it, with the `hydra` node."""
        self._choices([*self.hydra_overrides, *overrides])
        with explained():
            return self.loader.load_configuration(
                "config", [*self.hydra_overrides, *overrides], RunMode.RUN
            )

    def config(self, overrides: Sequence[str]) -> Config:
        """A job's config. Jobs that differ only in values share one composition."""
        chosen = self._choices(overrides)
        base, choices = self._files.compose(chosen)
        config = copy.deepcopy(base)
        for override in overrides:
            if override not in chosen:
                _apply(self.grammar.parse(override), config, choices)
        return Config.of(config, choices)

    def stock(self, choices: Mapping[str, str]) -> Config:
        """The config that the option files alone give, with the data's default trees."""
        chosen = tuple(f"{axis}={option}" for axis, option in choices.items() if axis != "trees")
        built_in_first = _loader(self.config_dir, before="schema")
        return Config.of(*_OptionFiles(built_in_first, self.hydra_overrides).compose(chosen))

    def _choices(self, overrides: Sequence[str]) -> tuple[str, ...]:
        """Those of the overrides that choose an option file, checked."""
        chosen = []
        for override in overrides:
            parsed = self.grammar.parse(override)
            if options := self.options(parsed.key_or_group):
                require(
                    parsed.is_delete() or parsed.value() in options,
                    f"{override}: no such option. Choose from {', '.join(options)}.",
                )
                chosen.append(override)
        return tuple(chosen)


class _OptionFiles:
    """Composes choices quickly: it reads each file once, and leaves out Hydra's own config."""

    def __init__(self, loader: ConfigLoaderImpl, hydra_overrides: list[str]) -> None:
        self._loader = loader
        with explained():  # hydra.searchpath may add folders
            _, self._files = loader._parse_overrides_and_create_caching_repo(
                "config", hydra_overrides
            )
        self.options = cache(self._files.get_group_options)
        self.compose = cache(self._compose)

    def _compose(self, chosen: tuple[str, ...]) -> tuple[DictConfig, dict[str, Any]]:
        with explained():
            parsed = OverridesParser.create().parse_overrides(list(chosen))
            listed = create_defaults_list(self._files, "config", parsed, True, skip_missing=False)
            parts = [
                self._loader._load_single_config(default, self._files).config
                for default in listed.defaults
                if not str(default.config_path).startswith("hydra/")
            ]
            config = cast(DictConfig, OmegaConf.merge(*parts))
        config.pop("hydra", None)
        OmegaConf.set_struct(config, True)
        return config, listed.overrides.known_choices


@contextmanager
def explained() -> Iterator[None]:
    """Turn the complaints of Hydra, OmegaConf and YAML into messages."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        message = str(error) or str(error.__cause__)
        raise QtlError(message.partition("Config search path")[0].strip()) from error


def _loader(config_dir: Path | None, before: str) -> ConfigLoaderImpl:
    search_path = create_config_search_path(f"file://{BUILT_IN}")
    if config_dir:
        require(config_dir.is_dir(), f"--config-dir {config_dir}: no such folder.")
        search_path.prepend("command-line", f"file://{config_dir}", SearchPathQuery(before))
    return ConfigLoaderImpl(search_path)


def _apply(override: Override, config: DictConfig, choices: Mapping[str, Any]) -> None:
    if not (override.is_add() or override.is_force_add()):
        group, _, field = override.key_or_group.partition(".")
        known = [str(key) for key in config if key != "grids"]
        require(group in known, f"{group}: no such setting. There are {', '.join(known)}.")
        if field and isinstance(config[group], DictConfig):
            fields = [key for key in config[group] if key != "_target_"]
            owner = f"{group}={choices.get(group)}"
            require(
                field.partition(".")[0] in config[group].keys(),  # noqa: SIM118 (`in` skips ???)
                f"{override.key_or_group}: no such setting. "
                f"{owner} has {', '.join(fields) or 'none'}.",
            )
    with explained():
        ConfigLoaderImpl._apply_overrides_to_config([override], config)
