"""Overrides → configs. A mistyped option is found before any class, and so torch, is imported."""

import copy
import logging
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property, reduce
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import version
from hydra.core.utils import setup_globals
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from qtl.errors import QtlError, require
from qtl.sweep.nodes import Node, leaves, merged, overridden
from qtl.sweep.overrides import Grammar, key_of, written
from qtl.sweep.presets import set_search_defaults
from qtl.sweep.private import OptionFiles
from qtl.sweep.targets import ROOT, locate, with_defaults

log = logging.getLogger(__name__)

_PACKAGE = Path(__file__).parents[1]
BUILT_IN = _PACKAGE / "conf" if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent / "conf"
VERSION_BASE = "1.3"


@dataclass(frozen=True, eq=False)
class Config:
    """One job's overrides, its resolved config, and the option that it chose on each axis."""

    overrides: list[str]
    values: dict[str, Any]
    choices: dict[str, str]  # by the option's place in the config: `quant`, `quant_for.W`
    hydra_choices: dict[str, str | None]  # all of them, under Hydra's keys


class Composer:
    """Composes from the built-in option files and the user's own, which come first."""

    def __init__(self, config_dir: Path | None = None, hydra_overrides: Sequence[str] = ()) -> None:
        version.setbase(VERSION_BASE)
        setup_globals()
        set_search_defaults()
        self.config_dir = config_dir
        self.hydra_overrides = list(map(Grammar().legal, hydra_overrides))
        if config_dir:
            require(config_dir.is_dir(), f"--config-dir {config_dir}: no such folder.")
            if str(config_dir) not in sys.path:
                sys.path.append(str(config_dir))  # a user's class may lie beside its option file
        self._use([config_dir, BUILT_IN] if config_dir else [BUILT_IN])

    def _use(self, folders: list[Path]) -> None:
        self.folders = folders
        with explained():
            self._files = OptionFiles(folders, self.hydra_overrides)
        self.grammar = Grammar(self._files.loader)
        self.options = cache(self._files.options)
        self._compose = cache(self._compose_afresh)
        self._of_choices = cache(self.config)

    @cached_property
    def stock(self) -> "Composer":
        """The same, but with no built-in file replaced."""
        if not self.config_dir:
            return self
        stock = copy.copy(self)
        stock._use(self.folders[::-1])
        return stock

    @cached_property
    def axes(self) -> list[str]:
        """The groups of config.yaml that give a run one of its parts."""
        config, choices = self._compose(frozenset())
        return [key for key in config if key in choices]

    def announce_replacements(self) -> None:
        if self.config_dir and not self.config_dir.samefile(BUILT_IN):
            for file in sorted(BUILT_IN.rglob("*.yaml")):
                if (own := self.config_dir / file.relative_to(BUILT_IN)).exists():
                    log.info("Using %s in place of the built-in file of that name.", own)

    def config(self, overrides: Sequence[str]) -> Config:
        """A job's config. Jobs that differ only in values share one composition."""
        overrides = list(map(self.grammar.legal, overrides))
        chosen = self.chosen(overrides)
        values, all_choices = self._compose(frozenset(chosen))
        for override in overrides:
            if override not in chosen:
                values = overridden(values, self.grammar.parse(override))
        with explained():
            values = with_defaults(values, locate("", ROOT))
            if "${" in str(values):
                values = cast(Node, OmegaConf.to_container(OmegaConf.create(values), resolve=True))
        for axis in self.axes:
            require(all_choices.get(axis), f"A run needs a choice for {axis}.")
        choices = {axis: all_choices[axis] for axis in self.axes}
        choices |= {key_of(k): all_choices[k] for k in sorted(all_choices) if "@quant_for." in k}
        return Config(overrides, values, choices, all_choices)

    def of_choices(self, choices: Mapping[str, str]) -> Config:
        """The config that these option files alone give."""
        return self._of_choices(tuple(f"{key}={option}" for key, option in choices.items()))

    def whole(self, overrides: Sequence[str]) -> DictConfig:
        """A config as Hydra composes it, with the `hydra` node."""
        self.chosen(self.hydra_overrides)
        overrides = [*self.hydra_overrides, *self.for_hydra(overrides)]
        with explained():
            return self._files.loader.load_configuration("config", overrides, RunMode.RUN)

    def for_hydra(self, overrides: Sequence[str]) -> list[str]:
        """With a plus on what no option file has, such as a field left to its class's default."""
        overrides = list(map(self.grammar.legal, overrides))
        fixed = [o for o in overrides if not self.grammar.parse(o).is_sweep_override()]
        chosen = self.chosen(fixed)
        in_files = leaves(self._compose(frozenset(chosen))[0])
        added = self._with_pluses(chosen)
        for override in set(fixed) - set(chosen):
            is_new = key_of(override) not in in_files or "={" in override
            if is_new and override[0] not in "+~":
                added[override] = f"++{override}"
        return [added.get(override, override) for override in overrides]

    def spelled_out(self, overrides: Sequence[str]) -> list[str]:
        """With the defaults of the classes as well, for Hydra to show."""
        raw, _ = self._compose(frozenset(self.chosen(list(map(self.grammar.legal, overrides)))))
        given = {*leaves(raw), *map(key_of, overrides)}
        values = leaves(self.config(overrides).values)
        return [*overrides, *(f"{k}={written(v)}" for k, v in values.items() if k not in given)]

    def check(self, overrides: Sequence[str]) -> None:
        """The options, and the first word of each key. Fields are checked against their class."""
        chosen = self.chosen(overrides)
        known = list(self._compose(frozenset())[0])
        for override in overrides:
            top = key_of(override).partition(".")[0]
            is_known = override in chosen or override.startswith("+") or top in known
            require(is_known, f"{top}: no such setting. There are {', '.join(known)}.")

    def chosen(self, overrides: Sequence[str]) -> list[str]:
        """Those of the overrides that choose an option file, checked."""
        chosen = []
        for override in overrides:
            parsed = self.grammar.parse(override)
            if options := self.options(parsed.key_or_group):
                hint = " Install qtl[search] for it." * (parsed.value() == "optuna")
                require(
                    parsed.is_delete() or parsed.value() in options,
                    f"{key_of(override)}={override.partition('=')[2]}: no such option. "
                    f"Choose from {', '.join(options)}.{hint}",
                )
                chosen.append(override)
        return chosen

    def _with_pluses(self, chosen: Sequence[str]) -> dict[str, str]:
        """Hydra wants one on an option that goes to a place which has none yet."""
        placed = [override for override in chosen if override.startswith("quant@")]
        if not placed:
            return {}
        others = sorted(set(chosen) - set(placed))
        _, taken = self._files.listed(list(map(self.grammar.parse, others)))
        return {o: f"+{o}" for o in placed if o.partition("=")[0] not in taken}

    def _compose_afresh(self, chosen: frozenset[str]) -> tuple[Node, dict[str, Any]]:
        with explained():
            added = self._with_pluses(sorted(chosen))
            parsed = [self.grammar.parse(added.get(each, each)) for each in sorted(chosen)]
            files, choices = self._files.listed(parsed)
        config = {k: v for k, v in reduce(merged, files).items() if k not in ("grids", "hydra")}
        # A file may name these options as the command line does.
        names = {k: v for k, v in config.get("quant_for", {}).items() if isinstance(v, str)}
        named = self.chosen([f"quant@quant_for.{key}={name}" for key, name in names.items()])
        return self._compose(chosen.union(named)) if named else (config, choices)


@contextmanager
def explained() -> Iterator[None]:
    """Turn the complaints of Hydra, OmegaConf and YAML into messages."""
    try:
        yield
    except (HydraException, OmegaConfBaseException, yaml.YAMLError, ValueError) as error:
        message = str(error) or str(error.__cause__)
        raise QtlError(message.partition("Config search path")[0].strip()) from error
