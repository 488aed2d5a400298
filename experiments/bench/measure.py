"""Taking turns, fresh processes, and tables."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from tabulate import tabulate

Key = TypeVar("Key")
Value = TypeVar("Value", float, "Epoch")


class Epoch(NamedTuple):
    seconds: float
    loss: float  # the mean over its pairs, which shows that contenders do the same work


def best_of(rounds: int, contenders: Mapping[Key, Callable[[], Value]]) -> dict[Key, Value]:
    """Interleaved, so that a slow spell of the machine hits all contenders alike."""
    results = [{key: run() for key, run in contenders.items()} for _ in range(rounds)]
    return {key: min(result[key] for result in results) for key in contenders}


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Process(NamedTuple):
    seconds: float  # from its start to the end of the code
    megabytes: float  # resident, at the peak
    printed: list[float]


def fresh_process(code: str, *args: object, kernels: Path | None = None) -> Process:
    """Run Python code, which may print numbers. `kernels` moves the cache of compiled kernels."""
    # getrusage would not do for the peak: a child inherits its parent's.
    code += "\nimport time; print('END', time.time(), open('/proc/self/status').read())"
    env = os.environ | ({"QTL_CACHE": str(kernels)} if kernels else {})
    start = time.time()
    output = subprocess.check_output(
        [sys.executable, "-c", code, *map(str, args)], env=env, text=True
    )
    printed, end, peak = re.findall(r"(.*)END (\S+).*VmHWM:\s*(\d+)", output, re.DOTALL)[0]
    return Process(float(end) - start, int(peak) * 1024 / 1e6, [*map(float, printed.split())])


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    aligned = ["left", *["right"] * (len(header) - 1)]
    return str(tabulate(rows, header, "pipe", colalign=aligned, disable_numparse=True))
