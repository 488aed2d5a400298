"""python -m experiments.gpu: `device=cuda` beside one thread of the same machine's processor."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from statistics import mean, stdev

import numba
import torch

import qtl
from experiments.bench.machine import processor
from experiments.bench.measure import table
from qtl.nn.quantizers import BWN

CELLS = "childsum", "binary"
DEVICES, SEEDS = ("cpu", "cuda"), range(3)
SIZES = (150, 25), (150, 250), (600, 25), (600, 250)  # hidden, batch


def report() -> Iterator[str]:
    yield "# On a GPU"
    yield (
        f"`python -m experiments.gpu`, on {torch.cuda.get_device_name()} and on one thread of "
        f"{processor()}. torch {torch.__version__}, numba {numba.__version__}. "
        "All runs are of `quant=bwn` on SICK."
    )
    yield f"Test Pearson under `recipe=standard`, as the mean ± deviation of {len(SEEDS)} seeds:"
    yield table(("Cell", *DEVICES), ((c, *(_pearson(c, d) for d in DEVICES)) for c in CELLS))
    yield "Seconds an epoch, the faster of two:"
    yield table(
        ("Cell", "Hidden", "Batch", *DEVICES),
        (
            (cell, str(hidden), str(batch), *(_seconds(cell, hidden, batch, d) for d in DEVICES))
            for cell, (hidden, batch) in product(CELLS, SIZES)
        ),
    )


def _pearson(cell: str, device: str) -> str:
    settings = qtl.Settings(qtl.Model(cell), BWN(), device=device)
    scores = [qtl.train(replace(settings, seed=seed)).metrics["test_pearson"] for seed in SEEDS]
    return f"{mean(scores):.4f} ± {stdev(scores):.4f}"


def _seconds(cell: str, hidden: int, batch: int, device: str) -> str:
    recipe = qtl.Recipe(epochs=2, batch_size=batch)
    result = qtl.train(qtl.Settings(qtl.Model(cell, hidden), BWN(), recipe=recipe, device=device))
    return f"{min(point['epoch_seconds'] for point in result.curves):.2f}"


if __name__ == "__main__":
    if not torch.cuda.is_available():
        raise SystemExit("torch finds no CUDA device here")
    for part in report():
        print(part, end="\n\n", flush=True)
