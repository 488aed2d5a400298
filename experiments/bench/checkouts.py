"""Turns that any checkout of qtl can take, through names that its docs show.

Nothing here imports qtl before a call, so that a process can first choose whose.
"""

import sys
import tomllib
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from multiprocessing import get_context
from pathlib import Path
from typing import Any, TypeVar

from experiments.bench.measure import Epoch, seconds_of

HERE = Path(__file__).resolve().parents[2]
Value = TypeVar("Value")
Sentence = str | tuple[Sequence[str], Sequence[int]]  # a text, or a tree's words and parents


def name_of(checkout: Path) -> str:
    project = tomllib.loads((checkout / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    return f"qtl {project['version']}"


def rival(checkout: Path) -> str:
    return f"other checkout ({name_of(checkout)})"


def in_checkout(checkout: Path, turn: Callable[..., Value], *arguments: object) -> Value:
    """Call a function of this module in the checkout's own process, which waits between turns."""
    return _process(checkout).submit(turn, *arguments).result()


@cache
def _process(checkout: Path) -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, get_context("spawn"), _import_from, (checkout,))


def _import_from(checkout: Path) -> None:
    sys.path.insert(0, str(checkout))
    import qtl

    assert Path(qtl.__file__).is_relative_to(checkout), qtl.__file__


def epoch_on_sick(cell: str) -> Epoch:
    (curves,) = _train(cell, "BWN", bits=32).curves
    return Epoch(curves["epoch_seconds"], curves["train_loss"])


def save_model(cell: str, quantizer: str, folder: Path) -> Path:
    folder.mkdir(parents=True)
    _train(cell, quantizer, bits=1).save(folder)
    return folder / "model.safetensors"


def _train(cell: str, quantizer: str, bits: int) -> Any:
    import qtl
    from qtl.data.vectors import Vectors
    from qtl.nn import quantizers

    quant, recipe = getattr(quantizers, quantizer)(), qtl.Recipe(epochs=1)
    settings = qtl.Settings(qtl.Model(cell), quant, recipe=recipe, vectors=Vectors(bits=bits))
    return qtl.train(settings, on_epoch=lambda *_: None)


def time_scoring(file: Path, given: Sequence[Sequence[Sentence]], bulk: bool = False) -> float:
    """Seconds a pair, from a model that has scored only the first of them."""
    import qtl

    model = qtl.load(file, trees="balanced")
    first, *pairs = [[s if isinstance(s, str) else qtl.Tree(*s) for s in pair] for pair in given]
    model.score(*first)  # compiles
    if bulk:
        return seconds_of(lambda: model.score_many(pairs)) / len(pairs)
    return seconds_of(lambda: [model.score(a, b) for a, b in pairs]) / len(pairs)
