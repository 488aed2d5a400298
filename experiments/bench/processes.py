"""New processes, timed from their start."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from experiments.bench.checkouts import HERE
from qtl.cache import cache_dir
from qtl.errors import require

ONE_THREAD = {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA", "RAYON")}
ONE_THREAD |= {"TOKENIZERS_PARALLELISM": "false"}


class Process(NamedTuple):
    seconds: float  # from its start to the end of the code
    megabytes: float  # resident, at the peak
    printed: list[float]


@contextmanager
def scratch() -> Iterator[Path]:
    with TemporaryDirectory() as folder:
        yield Path(folder)


def command(folder: Path, *arguments: object, checkout: Path = HERE, cores: int = 1) -> float:
    """Seconds for `python ARGUMENTS` as a user types it in this folder, on so many cores."""
    start = time.perf_counter()
    _python(folder, arguments, checkout, cores, cache_dir())
    return time.perf_counter() - start


def fresh_process(
    code: str, *arguments: object, checkout: Path = HERE, cache: Path | None = None
) -> Process:
    """Run Python code, which may print numbers, on one core."""
    # getrusage would not do for the peak: a child inherits its parent's.
    code += "\nimport time; print('END', time.time(), open('/proc/self/status').read())"
    with scratch() as folder:
        start = time.time()
        output = _python(folder, ("-c", code, *arguments), checkout, 1, cache or cache_dir())
    printed, end, peak = re.findall(r"(.*)END (\S+).*VmHWM:\s*(\d+)", output, re.DOTALL)[0]
    return Process(float(end) - start, int(peak) * 1024 / 1e6, [*map(float, printed.split())])


@contextmanager
def cache_without(name: str) -> Iterator[Path]:
    """A cache that shares the user's folders but for one, such as `kernels`."""
    with scratch() as cache:
        for entry in cache_dir().iterdir():
            if entry.is_dir() and entry.name != name:
                (cache / entry.name).symlink_to(entry)
        yield cache


def cold_and_warm(code: str, *arguments: object, checkout: Path = HERE) -> list[Process]:
    """Without compiled kernels, and then with them."""
    with cache_without("kernels") as cache:
        return [fresh_process(code, *arguments, checkout=checkout, cache=cache) for _ in range(2)]


def _python(
    folder: Path, arguments: tuple[object, ...], checkout: Path, cores: int, cache: Path
) -> str:
    """Without MLflow's variables, so that runs go to a store in the folder."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ONE_THREAD and not name.startswith(("MLFLOW_", "NUMBA_CACHE"))
    }
    env |= {"PYTHONPATH": str(checkout), "QTL_CACHE": str(cache)}
    chosen = ",".join(map(str, sorted(os.sched_getaffinity(0))[-cores:]))
    line = ["taskset", "--cpu-list", chosen, sys.executable, *map(str, arguments)]
    folder.mkdir(parents=True, exist_ok=True)
    done = subprocess.run(line, cwd=folder, env=env, text=True, capture_output=True)
    require(not done.returncode, f"{' '.join(line)} failed:\n{done.stdout}{done.stderr}")
    return done.stdout
