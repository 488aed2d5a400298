"""qtl's turns, through its public interface."""

from typing import Any

import qtl
from experiments.bench.measure import Epoch
from experiments.bench.workloads import CELLS, Workload
from qtl.nn.norms import ActivationNorm, WeightNorm
from qtl.nn.quantizers import BWN, TWN, BinaryConnect, FullPrecision, TernaryConnect
from qtl.training.settings import Model, Recipe, Settings

QUANTIZERS: dict[str, dict[str, Any]] = {
    "bwn": {"quant": BWN()},
    "bc": {"quant": BinaryConnect()},
    "tc": {"quant": TernaryConnect()},
    "twn": {"quant": TWN()},
    "none": {"quant": FullPrecision()},
}
LAYERNORMS: dict[str, dict[str, Any]] = {
    "bwn, layernorm=on": {"quant": BWN(), "layernorm": WeightNorm()},
    "bwn, layernorm=activations": {"quant": BWN(), "layernorm": ActivationNorm()},
}


def one_epoch(work: Workload, **choices: Any) -> Settings:
    model = Model(cell=CELLS[work.shape], hidden=work.hidden)
    recipe = Recipe(epochs=1, batch_size=work.batch_size)
    return Settings(model=model, recipe=recipe, data=work, threads=1, **choices)


def time_epoch(settings: Settings) -> Epoch:
    """The last epoch's figures. As for the peers, trees become arrays off the clock."""
    curves: dict[str, float] = {}
    qtl.train(settings, on_epoch=lambda _, latest: curves.update(latest))
    return Epoch(curves["epoch_seconds"], curves["train_loss"])
