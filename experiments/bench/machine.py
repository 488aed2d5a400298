"""What the figures were measured on."""

import re
from importlib.metadata import version
from pathlib import Path

from llvmlite.binding import get_host_cpu_features

from experiments.bench.checkouts import HERE, name_of
from experiments.bench.plan import FULL, Plan

EXTENSIONS = ("neon", "sve", "avx2", "fma", "avx512f", "avx512bf16", "avx512vpopcntdq", "amx-bf16")
PACKAGES = ("torch", "numba", "numpy", "dynet38", "pytorch-tree-lstm", "wordllama")


def processor() -> str:
    name = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    extensions = ", ".join(filter(get_host_cpu_features().get, EXTENSIONS))
    return f"{name[1] if name else 'an unnamed processor'} ({extensions})"


def stamp(plan: Plan) -> str:
    """For each section, since they may come from different runs."""
    trial = " A quick trial: not for quoting." * plan.quick
    return f"*{name_of(HERE)}, on {processor()}.{trial}*"


def opening() -> str:
    return (
        "# Benchmarks\n\n"
        f"`make bench`, with {', '.join(f'{name} {version(name)}' for name in PACKAGES)}. "
        "All but the sweep runs on one thread.\n\n"
        f"Contenders take turns, and each one's best of {FULL.rounds} rounds counts, or of "
        f"{FULL.pair_rounds} for SICK's models' scores. A new process is timed once, unless its "
        "section says otherwise. "
        "The peers train in full precision, with "
        "the same cell, head, loss, optimizer and batch size. Their trees and word numbers are "
        "prepared off the clock, as qtl's are for training but not for scoring, and a short trial "
        "picks DyNet's faster autobatching strategy for each task."
    )
