"""Configs → typed settings, checked against the annotations of the classes that they name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, is_dataclass, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any, get_args

from pydantic import ConfigDict, TypeAdapter, ValidationError

from qtl.blame import users_code
from qtl.errors import QtlError, require
from qtl.sweep.composer import Composer, Config
from qtl.sweep.nodes import dotted
from qtl.sweep.overrides import written
from qtl.sweep.request import Request
from qtl.sweep.targets import Target, fields_of, target_of
from qtl.training.settings import Settings
from qtl.training.weights import MODEL_FILE, WEIGHTS_FILE

RUN_ID = re.compile("[0-9a-f]{32}")


@dataclass(frozen=True)
class Part:
    """A node of a config: what its `_target_` names, and each field's typed value or `Part`."""

    key: str
    target: Target
    values: dict[str, Any]
    paths: frozenset[str]  # the fields that say where something is, not what
    is_named: bool  # by a `_target_`, and not by its field's annotation
    is_partial: bool

    @staticmethod
    def read(key: str, node: Mapping[str, Any], target: Target) -> "Part":
        types, defaults, takes_others = fields_of(target)
        values = {}
        for name, value in node.items():
            if name not in ("_target_", "_partial_"):
                require(
                    name in types or takes_others,
                    f"{dotted(key, name)}: no such setting. "
                    f"{target.__name__} has {', '.join(types) or 'none'}.",
                )
                is_unset = value is None and defaults.get(name, ...) is None
                kind = Any if is_unset else types.get(name, Any)
                values[name] = _read(dotted(key, name), value, kind)
        paths = frozenset(name for name, kind in types.items() if _has_path(kind))
        return Part(key, target, values, paths, "_target_" in node, bool(node.get("_partial_")))

    def build(self) -> Any:
        values = {name: _built(value) for name, value in self.values.items()}
        with users_code(f"{self.key or 'The run'}: cannot make a {self.target.__name__}"):
            return partial(self.target, **values) if self.is_partial else self.target(**values)

    @cached_property
    def parts(self) -> list["Part"]:
        """This one and all within it."""
        return [self, *(part for inner in _parts_in(self.values) for part in inner.parts)]

    @cached_property
    def fields(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Its own values as `recipe.lr` → 0.025: those that say what, and those that say where."""
        what, where = dict[str, Any](), dict[str, Any]()
        if self.is_named:
            what[f"{self.key}._target_"] = f"{self.target.__module__}.{self.target.__name__}"
        if self.is_partial:
            what[f"{self.key}._partial_"] = True
        for name, value in self.values.items():
            (where if name in self.paths else what).update(
                _plain_values(dotted(self.key, name), value)
            )
        return what, where

    def flat(self, *, paths: bool) -> dict[str, Any]:
        """The fields that hold paths, or all the others, of all its parts."""
        return {key: value for part in self.parts for key, value in part.fields[paths].items()}


_PARTS: dict[object, Part] = {}


def read_settings(config: Config) -> Part:
    """The whole config, typed. It builds a `Settings`."""
    values = {key: value for key, value in config.values.items() if key != "rerun"}
    for key in config.choices.keys() & values.keys():
        require(
            isinstance(values[key], dict) and "_target_" in values[key],
            f"The option file for {key} must name its class: `_target_: module.Class`.",
        )
    return Part.read("", values, Settings)


def build_settings(root: Part) -> Settings:
    """Where `recipe.init` is a run's id, it becomes a folder with that run's weights."""
    settings: Settings = root.build()
    init = settings.recipe.init
    if init and RUN_ID.fullmatch(str(init)) and not init.exists():
        from qtl.tracking.history import run_file  # MLflow takes a second to import

        (folder,) = {run_file(str(init), name).parent for name in (WEIGHTS_FILE, MODEL_FILE)}
        return replace(settings, recipe=replace(settings.recipe, init=folder))
    return settings


def settings_for(overrides: Sequence[str], config_dir: Path | None = None) -> Settings:
    """The settings of the one run that `python -m qtl.run` would make of these overrides."""
    first, *others = Request(Composer(config_dir), overrides).configs
    require(not others, f"{' '.join(overrides)} is a sweep: give one value for each setting.")
    return build_settings(read_settings(first))


def typed(key: str, value: Any, annotation: Any) -> Any:
    require(value != "???", f"{key} needs a value.")
    try:
        result = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        causes = dict.fromkeys(each["msg"].replace("Input", "it") for each in error.errors())
        raise QtlError(f"{key}={written(value, False)}: {', or '.join(causes)}.") from error
    require(
        isinstance(result, bool) or not isinstance(value, bool),
        f"{key}={written(value)}: it should be a number.",
    )
    return result


def _read(key: str, value: Any, annotation: Any) -> Any:
    if target := target_of(key, value, annotation):
        if (known := (key, target, repr(value))) not in _PARTS:  # a sweep repeats most of them
            _PARTS[known] = Part.read(key, value, target)
        return _PARTS[known]
    if not _names_a_target(value):
        return typed(key, value, annotation)
    if isinstance(value, list):
        return [_read(f"{key}.{place}", item, Any) for place, item in enumerate(value)]
    return {name: _read(f"{key}.{name}", item, Any) for name, item in value.items()}


def _built(value: Any) -> Any:
    if isinstance(value, Part):
        return value.build()
    if isinstance(value, dict):
        return {name: _built(item) for name, item in value.items()}
    return list(map(_built, value)) if isinstance(value, list) else value


def _items(value: Any) -> list[tuple[Any, Any]]:
    if isinstance(value, dict):
        return list(value.items())
    return list(enumerate(value)) if isinstance(value, list) else []


def _names_a_target(value: Any) -> bool:
    return any(key == "_target_" or _names_a_target(item) for key, item in _items(value))


def _parts_in(value: Any) -> list[Part]:
    if isinstance(value, Part):
        return [value]
    return [part for _, item in _items(value) for part in _parts_in(item)]


def _plain_values(key: str, value: Any) -> dict[str, Any]:
    if isinstance(value, Part):
        return {}
    if not (_parts_in(value) or isinstance(value, dict)):
        return {key: value}
    inner = (_plain_values(f"{key}.{name}", item) for name, item in _items(value))
    return {name: item for found in inner for name, item in found.items()}


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    config = ConfigDict(
        coerce_numbers_to_str=True, allow_inf_nan=False, arbitrary_types_allowed=True
    )
    return TypeAdapter(annotation, config=None if is_dataclass(annotation) else config)


@cache
def _has_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_has_path, get_args(annotation)))
