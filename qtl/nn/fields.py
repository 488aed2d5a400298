"""Annotated attributes as settings, with no decorator on a user's class."""

from dataclasses import dataclass, field


def with_fields(cls: type) -> None:
    """Make it a dataclass. A plain `threshold = 0.5` then replaces an inherited default."""
    for name, inherited in getattr(cls, "__dataclass_fields__", {}).items():
        if name in vars(cls):
            cls.__annotations__.setdefault(name, inherited.type)
            if inherited.kw_only is True and not hasattr(vars(cls)[name], "kw_only"):
                setattr(cls, name, field(default=vars(cls)[name], kw_only=True))
    dataclass(cls)
