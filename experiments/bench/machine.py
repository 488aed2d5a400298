"""What the figures were measured on."""

import re
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from experiments.bench.plan import FULL, Plan

EXTENSIONS = ("neon", "sve", "avx2", "fma", "avx512f", "avx512bf16", "avx512vpopcntdq", "amx-bf16")
PACKAGES = ("qtl", "torch", "numba", "dynet38", "pytorch-tree-lstm")


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    extensions = ", ".join(filter(get_host_cpu_features().get, EXTENSIONS))
    return f"{name[1] if name else 'an unnamed processor'} ({extensions})"


def report(plan: Plan) -> Iterator[str]:
    yield "# Benchmarks" if plan == FULL else "# A quick trial of the benchmarks: not for quoting"
    yield (
        f"`make bench`, on one thread of: {processor()}. "
        f"{', '.join(f'{package} {version(package)}' for package in PACKAGES)}."
    )
    yield (
        f"Contenders take turns, and each one's best of {plan.rounds} rounds counts. The peers "
        "train in full precision, with the same cell, head, loss, optimizer and batch size. Their "
        "trees and word numbers are prepared off the clock, as qtl's are for training but not for "
        "scoring, and a short trial picks DyNet's faster autobatching strategy for each task."
    )
