"""What users do with a model file, each in a new process: load, score, predict and export."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from random import Random

import qtl
from experiments.bench.measure import best_of, seconds_of, table, times
from experiments.bench.plan import Plan
from experiments.bench.processes import cold_and_warm, command, fresh_process, scratch
from experiments.bench.runs import model_file, small_model
from experiments.bench.workloads import reworded, sick
from qtl.data.pairs import read_pairs, write_pairs
from qtl.data.sick import Sick

FIRST_SCORE = """
import sys, time
from qtl import load
start = time.perf_counter()
model = load(sys.argv[1], trees="balanced")
loaded = time.perf_counter()
model.score("A man is playing a guitar", "A person is playing")
print(loaded - start, time.perf_counter() - loaded)
"""
BARE = "import numpy"
FEW_PAIRS = 100


def report(plan: Plan) -> Iterator[str]:
    work = sick("childsum")
    with scratch() as folder:
        files = {
            "SICK, 1 bit": model_file(work, "quant=bwn vectors.bits=1", folder / "bwn"),
            "SICK, floats": model_file(work, "quant=none", folder / "none"),
            "`experiment=small`": small_model(folder / "small"),
        }
        bare = best_of(plan.rounds, {BARE: lambda: fresh_process(BARE).seconds})[BARE]
        yield "### The first score"
        yield (
            "A new process loads a child-sum model and scores one pair, with cached kernels; the "
            f"best of {plan.rounds} counts. One that only imports NumPy takes {bare:.2f} s."
        )
        parts = "kB", "`qtl.load`, ms", "First `score`, ms", "In all, s"
        yield table(
            ("", *parts, "Time over NumPy's import", "Peak, MB"),
            ((name, *_first_score(file, bare, plan)) for name, file in files.items()),
        )
        cold, warm = cold_and_warm(FIRST_SCORE, files["SICK, 1 bit"])
        yield (
            f"Without cached kernels, the first row takes {cold.seconds:.1f} s, or "
            f"{times(cold.seconds / warm.seconds)} as long, and {cold.megabytes:.0f} MB."
        )

        yield "### Commands"
        yield (
            "`python -m qtl.predict` on a CSV file of random words with SICK's lengths, beside one "
            "call of `score_many` for the large file's pairs, and `python -m qtl.export --to c`."
        )
        sizes = FEW_PAIRS, plan.predicted
        for size in sizes:
            texts = reworded(Sick().corpus().train.left, 2 * size, work.vectors.words, Random(0))
            scores = [1 + n % 5 for n in range(size)]
            write_pairs(folder / f"{size}.csv", texts[:size], texts[size:], scores)
        predicting = (f"Predict {size:,}, s" for size in sizes)
        del files["SICK, floats"]
        yield table(
            ("", *predicting, "Time over `score_many`", "Export, s", "Time over NumPy's import"),
            ((name, *_commands(file, folder, sizes, bare)) for name, file in files.items()),
        )


def _first_score(file: Path, bare: float, plan: Plan) -> list[str]:
    best = min(fresh_process(FIRST_SCORE, file) for _ in range(plan.rounds))
    parts = (f"{seconds * 1e3:.0f}" for seconds in best.printed)
    whole = f"{best.seconds:.2f}", times(best.seconds / bare), f"{best.megabytes:.0f}"
    return [f"{file.stat().st_size / 1000:,.0f}", *parts, *whole]


def _commands(file: Path, folder: Path, sizes: tuple[int, int], bare: float) -> list[str]:
    python = partial(command, folder, "-m")
    few, many = (
        python("qtl.predict", file, f"{size}.csv", "--trees", "balanced", "--out", "out.csv")
        for size in sizes
    )
    model, pairs = qtl.load(file, trees="balanced"), read_pairs(folder / f"{sizes[1]}.csv").examples
    in_python = seconds_of(lambda: model.score_many(pairs))
    export = python("qtl.export", file, "--to", "c", "--out", file.parent / "c")
    predicting = f"{few:.2f}", f"{many:.2f}", times(many / in_python)
    return [*predicting, f"{export:.2f}", times(export / bare)]
