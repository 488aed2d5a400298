"""The classes that configs name. Their constructors hold the fields, their types and defaults."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, NamedTuple, cast, get_type_hints

from qtl.blame import is_users, users_code
from qtl.errors import require
from qtl.sweep.nodes import dotted

Target = Callable[..., Any]
ROOT = "qtl.training.settings.Settings"  # what a whole config builds


class Fields(NamedTuple):
    types: dict[str, Any]
    defaults: dict[str, Any]  # those that a config can hold
    takes_others: bool


def target_of(key: str, node: Any, annotation: Any) -> Target | None:
    """What a node builds: its `_target_`, or else the dataclass that its field is to hold."""
    if not isinstance(node, Mapping):
        return None
    if "_target_" in node:
        return locate(key, str(node["_target_"]))
    return cast(Target, annotation) if is_dataclass(annotation) else None


def with_defaults(node: Any, annotation: Any, key: str = "") -> Any:
    """The node, with each field that it leaves out at the default of its class."""
    if isinstance(node, list):
        return [with_defaults(item, Any, f"{key}.{at}") for at, item in enumerate(node)]
    if not isinstance(node, dict):
        return node
    target = target_of(key, node, annotation)
    types, defaults, _ = fields_of(target) if target else Fields({}, {}, False)
    given = {name: with_defaults(node[name], types.get(name), dotted(key, name)) for name in node}
    full = defaults | given
    order = ["_target_", *types, *sorted(full, key=str)]  # however the fields were typed
    return {name: full[name] for name in order if name in full}


@cache
def locate(key: str, name: str) -> Target:
    with users_code(f"{key}: cannot load {name} from the working directory or --config-dir"):
        target = resolve_name(":".join(name.rsplit(".", 1)))
    require(inspect.isclass(target) or inspect.isfunction(target), f"{key}: {name} is not a class.")
    return cast(Target, target)


@cache
def fields_of(target: Any) -> Fields:
    is_class = inspect.isclass(target)
    function = target.__init__ if is_class else target
    listed = list(inspect.signature(function).parameters.values())[is_class:]
    named = [each for each in listed if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    with users_code(f"The annotations of {target.__name__} cannot be read"):
        hints = get_type_hints(function)
    # The constructors of `object` and of torch's modules only claim to take any field.
    is_own = inspect.isfunction(function) and is_users(Path(function.__code__.co_filename))
    return Fields(
        {each.name: hints.get(each.name, Any) for each in named},
        {each.name: _as_config(each.default) for each in named if _is_plain(each.default)},
        is_own and any(each.kind is each.VAR_KEYWORD for each in listed),
    )


def _is_plain(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str) or isinstance(value, Path)


def _as_config(value: Any) -> Any:
    if isinstance(value, tuple):
        return list(map(_as_config, value))
    return str(value) if isinstance(value, Path) else value
