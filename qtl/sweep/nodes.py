"""Hydra's rules for merging and overriding, on plain dicts: OmegaConf takes 10 ms a job."""

from typing import Any

from hydra.core.override_parser.types import Override

from qtl.errors import require

Node = dict[str, Any]


def merged(old: Any, new: Any) -> Any:
    """Neither is changed, and the result may share their nodes."""
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: merged(old[key], new[key]) if key in old else new[key] for key in new}
    return old if new == "???" else new


def overridden(node: Node, override: Override, path: list[str] | None = None) -> Node:
    """A key that is not there yet is added, to be checked against its class."""
    key, *rest = path or override.key_or_group.split(".")
    typed, value, old = override.input_line, override.value(), node.get(key)
    require(not override.package, f"{typed}: there is no group {override.key_or_group}.")
    if rest:
        require(not isinstance(old, list), f"{typed}: give the whole list, as in {key}=[a,b].")
        return node | {key: overridden(old if isinstance(old, dict) else {}, override, rest)}
    if override.is_delete():
        require(old is not None and value in (None, old), f"{typed}: there is no such value.")
        return {name: item for name, item in node.items() if name != key}
    return node | {key: merged(old, value)}


def leaves(node: Any, key: str = "") -> Node:
    """The values by their dotted keys."""
    if not isinstance(node, dict) or not node:
        return {key: node}
    return {k: v for name in node for k, v in leaves(node[name], dotted(key, name)).items()}


def dotted(key: str, field: object) -> str:
    return f"{key}.{field}" if key else str(field)
