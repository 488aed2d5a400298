"""Quantized Tree-LSTMs: `qtl.train` does a run, and `qtl.load` scores with the file it leaves.

Names are imported when they are first used, so that scoring never loads torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qtl.data.tree import Tree
    from qtl.errors import QtlError
    from qtl.nn.quantizers import Quantizer
    from qtl.runtime.model import load
    from qtl.training.run import train
    from qtl.training.settings import Model, Recipe, Settings

__all__ = ["Model", "QtlError", "Quantizer", "Recipe", "Settings", "Tree", "load", "train"]

_HOMES = {
    "Model": "training.settings",
    "QtlError": "errors",
    "Quantizer": "nn.quantizers",
    "Recipe": "training.settings",
    "Settings": "training.settings",
    "Tree": "data.tree",
    "load": "runtime.model",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qtl' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"qtl.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
