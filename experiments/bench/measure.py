"""Taking turns, and tables."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple, TypeVar

from tabulate import tabulate

Key = TypeVar("Key")
Value = TypeVar("Value", float, "Epoch")


class Epoch(NamedTuple):
    seconds: float
    loss: float  # the mean over its examples, which shows that contenders do the same work


def best_of(rounds: int, contenders: Mapping[Key, Callable[[], Value]]) -> dict[Key, Value]:
    """Interleaved, so that a slow spell of the machine hits all contenders alike."""
    results = [{key: run() for key, run in contenders.items()} for _ in range(rounds)]
    return {key: min(result[key] for result in results) for key in contenders}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    aligned = ["left", *["right"] * (len(header) - 1)]
    return str(tabulate(rows, header, "pipe", colalign=aligned, disable_numparse=True))


def times(ratio: float) -> str:
    return f"{ratio:.2f}×" if ratio < 10 else f"{ratio:,.1f}×"
