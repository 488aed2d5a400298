"""Configs → typed settings, checked against the annotations of the classes that they name."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from traceback import extract_tb
from typing import Any, get_args, get_type_hints

from pydantic import ConfigDict, TypeAdapter, ValidationError

from qtl.errors import QtlError, require
from qtl.sweep.code import is_users
from qtl.sweep.composer import AXES, Composer, Config
from qtl.training.settings import Settings

GROUPS = (*AXES, "vectors")
SCALARS = {"seed": int, "threads": int, "device": str, "rerun": bool}


@dataclass(frozen=True)
class Option:
    """The class that an option file names, and a typed value for each of its fields."""

    target: type
    values: dict[str, Any]
    paths: frozenset[str]  # the fields that say where something is, not what

    @staticmethod
    def read(group: str, node: Any) -> "Option":
        require(
            isinstance(node, dict) and "_target_" in node,
            f"The option file for {group} must name its class: `_target_: module.Class`.",
        )
        target = _locate(group, node["_target_"])
        fields = _fields(target)
        values = {name: field.default for name, field in fields.items() if _is_plain(field.default)}
        for name, value in node.items():
            if name != "_target_":
                require(
                    name in fields,
                    f"{group}.{name}: no such setting. "
                    f"{target.__name__} has {', '.join(fields) or 'none'}.",
                )
                values[name] = _typed(f"{group}.{name}", value, fields[name].annotation)
        paths = frozenset(name for name, field in fields.items() if _has_path(field.annotation))
        return Option(target, values, paths)


@dataclass(frozen=True)
class Options:
    """A whole config, typed."""

    groups: dict[str, Option]
    scalars: dict[str, Any]

    @staticmethod
    def read(config: Config) -> "Options":
        known = [*GROUPS, *SCALARS]
        for key in config.values:
            require(key in known, f"{key}: no such setting. There are {', '.join(known)}.")
        return Options(
            {group: Option.read(group, config.values.get(group)) for group in GROUPS},
            {key: _typed(key, config.values.get(key), kind) for key, kind in SCALARS.items()},
        )

    def settings(self) -> Settings:
        parts = {key: value for key, value in self.scalars.items() if key != "rerun"}
        for group, option in self.groups.items():
            with _users_code(f"{group}: cannot make a {option.target.__name__}"):
                parts[group] = option.target(**option.values)
        with _users_code(f"{type(parts['quant']).__name__} fails on a trial matrix"):
            return Settings(**parts)

    def dotted(self, *, paths: bool) -> dict[str, str]:
        """The fields that hold paths, or all the others, as `recipe.lr` → `0.025`."""
        return {
            f"{group}.{name}": _written(value)
            for group, option in self.groups.items()
            for name, value in option.values.items()
            if (name in option.paths) == paths
        }


def settings_for(overrides: Sequence[str], config_dir: Path | None = None) -> Settings:
    """The settings of the one run that `python -m qtl.run` would make of these overrides."""
    composer = Composer(config_dir)
    jobs = composer.jobs(overrides)
    require(len(jobs) == 1, f"{' '.join(overrides)} is a sweep: give one value for each setting.")
    return Options.read(composer.config(jobs[0])).settings()


@contextmanager
def _users_code(failure: str) -> Iterator[None]:
    """An option's class may be the user's own: name the line of it that failed."""
    try:
        yield
    except QtlError:
        raise
    except Exception as error:
        frames = [f for f in extract_tb(error.__traceback__) if is_users(Path(f.filename))]
        line = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
        raise QtlError(f"{failure}: {type(error).__name__}: {error}{line}") from error


def _locate(group: str, name: str) -> type:
    with _users_code(f"{group}: cannot load {name} from the working directory or --config-dir"):
        target = resolve_name(":".join(name.rsplit(".", 1)))
    if not isinstance(target, type):
        raise QtlError(f"{group}: {name} is not a class.")
    return target


@cache
def _fields(target: Any) -> Mapping[str, inspect.Parameter]:
    hints = get_type_hints(target.__init__)
    _self, *fields = inspect.signature(target.__init__).parameters.items()
    return {
        name: field.replace(annotation=hints.get(name, Any))
        for name, field in fields
        if field.kind not in (field.VAR_POSITIONAL, field.VAR_KEYWORD)
    }


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(
        annotation, config=ConfigDict(coerce_numbers_to_str=True, allow_inf_nan=False)
    )


def _typed(key: str, value: Any, annotation: Any) -> Any:
    require(value != "???", f"{key} needs a value.")
    try:
        typed = _adapter(annotation).validate_python(value)
    except ValidationError as error:
        causes = dict.fromkeys(each["msg"].replace("Input", "it") for each in error.errors())
        raise QtlError(f"{key}={_written(value)}: {', or '.join(causes)}.") from error
    require(
        isinstance(typed, bool) or not isinstance(value, bool),
        f"{key}={_written(value)}: it should be a number.",
    )
    return typed


def _has_path(annotation: Any) -> bool:
    return annotation is Path or any(map(_has_path, get_args(annotation)))


def _is_plain(value: Any) -> bool:
    return value is None or isinstance(value, int | float | str | tuple | Path)


def _written(value: Any) -> str:
    """A value as one would type it in an override."""
    if isinstance(value, tuple | list):
        return f"[{','.join(map(_written, value))}]"
    if isinstance(value, bool):
        return str(value).lower()
    return "null" if value is None else str(value)
