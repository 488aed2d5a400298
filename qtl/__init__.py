"""Quantized Tree-LSTMs: `qtl.train` does a run, and `qtl.load` scores with the file it leaves.

Names are imported when they are first used, so that scoring never loads torch.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qtl.data.tree import Tree
    from qtl.errors import QtlError
    from qtl.nn.parts import Cell, Gates, Learned
    from qtl.nn.quantizers import Quantizer
    from qtl.runtime.model import load
    from qtl.training.run import train
    from qtl.training.settings import Model, Recipe, Settings
    from qtl.training.weights import load_network

__all__ = [
    "Cell",
    "Gates",
    "Learned",
    "Model",
    "QtlError",
    "Quantizer",
    "Recipe",
    "Settings",
    "Tree",
    "load",
    "load_network",
    "train",
]

_HOMES = {
    "Cell": "nn.parts",
    "Gates": "nn.parts",
    "Learned": "nn.parts",
    "Model": "training.settings",
    "QtlError": "errors",
    "Quantizer": "nn.quantizers",
    "Recipe": "training.settings",
    "Settings": "training.settings",
    "Tree": "data.tree",
    "load": "runtime.model",
    "load_network": "training.weights",
    "train": "training.run",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'qtl' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"qtl.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
