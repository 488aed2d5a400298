"""A run from start to end: build, train, keep an epoch, round, export, test."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy

import torch
from tqdm import tqdm

from qtl.data.dataset import Dataset
from qtl.kernels.jit import Floats
from qtl.nn.cells import CELLS
from qtl.nn.network import Dropout, Head, Network
from qtl.nn.quantizers import FullPrecision
from qtl.runtime.format import bytes_by_part, encode
from qtl.runtime.metrics import pearson
from qtl.runtime.model import Model
from qtl.training.evaluation import CodeWatch, Evaluation
from qtl.training.export import export
from qtl.training.extra import has_unseen_sentence
from qtl.training.result import Result
from qtl.training.settings import Settings
from qtl.training.trainer import Diverged, Trainer
from qtl.training.word_codes import WordCodes

OnEpoch = Callable[[int, dict[str, float]], object]


def train(settings: Settings, on_epoch: OnEpoch | None = None) -> Result:
    """Do one run. `on_epoch` gets each epoch's number, from 1, and its curves.

    Without it, a progress bar counts the epochs.
    """
    data, bits = settings.dataset(), settings.vectors.bits
    word_codes = None if bits == 32 else WordCodes.fit(data.vectors, bits)
    with _torch_state(settings):
        network = _build(settings, data.vectors if word_codes is None else word_codes.values())
        dev = Evaluation(data, data.dev)
        curves, kept = _fit(network, settings, data, dev, on_epoch)
        dev_pearson = curves[kept - 1]["dev_pearson"]

        network.head.half().float()  # as the file stores it
        if settings.recipe.matrices == "quantized_after":
            for gates in network.cell.stacks().values():
                gates.quant = settings.quant.copy_for(gates.weight)
            dev_pearson = dev(network)[0]["pearson"]
        header, tensors = export(network, settings, data, word_codes)

        # The file reads the test sentences: saturated gates magnify any difference in rounding.
        on_test = Evaluation(data, data.test)
        shipped = Model(header, tensors, unknown="zeros", warn=False)
        roots = torch.from_numpy(shipped.embed(on_test.trees))
        test, predicted = on_test.of_roots(network.head, roots)
        if not math.isfinite(test["loss"]):
            raise Diverged("on the test split")

    file = encode(header, tensors)
    metrics = {f"test_{name}": value for name, value in test.items()}
    if (unseen := has_unseen_sentence(data, data.test)).sum() > 2:
        metrics["test_pearson_unseen"] = pearson(data.test.scores[unseen], predicted[unseen])
    metrics |= {"best_dev_pearson": dev_pearson, "best_epoch": kept}
    metrics |= {"cell_bits": network.cell.bits(), "file_bytes": len(file)}
    metrics |= {f"bytes_{part}": size for part, size in bytes_by_part(tensors, len(file)).items()}
    return Result(metrics, curves, data.test, predicted, file)


def _build(settings: Settings, vectors: Floats) -> Network:
    model, recipe = settings.model, settings.recipe
    quant = FullPrecision() if recipe.matrices == "quantized_after" else settings.quant
    cell = CELLS[model.cell](vectors.shape[1], model.hidden, quant, settings.layernorm)
    head = Head(model.hidden, model.head_hidden, model.classes)
    dropout = Dropout(recipe.vector_dropout, recipe.word_dropout, recipe.head_dropout)
    return Network(torch.from_numpy(vectors), cell, head, dropout).to(settings.device)


def _fit(
    network: Network, settings: Settings, data: Dataset, dev: Evaluation, on_epoch: OnEpoch | None
) -> tuple[list[dict[str, float]], int]:
    """Train, and leave the network as it was after the kept epoch. Return the curves and that."""
    trainer = Trainer(network, settings.recipe, data, settings.extra(), settings.seed)
    watch, curves, best = CodeWatch(network.cell), [], -math.inf
    epochs = range(1, settings.recipe.epochs + 1)
    for epoch in epochs if on_epoch else tqdm(epochs, "Training", leave=False, delay=1):
        started = time.perf_counter()
        point = {"train_loss": trainer.epoch(epoch), "epoch_seconds": time.perf_counter() - started}
        on_dev, _ = dev(network)
        point |= {f"dev_{name}": on_dev[name] for name in ("loss", "pearson", "mse")} | watch()
        curves.append(point)
        if epoch == 1 or settings.recipe.keep == "last" or on_dev["pearson"] > best:
            best = max(best, on_dev["pearson"])  # which ignores NaN
            kept, state = epoch, deepcopy(network.state_dict())
        if on_epoch:
            on_epoch(epoch, point)
    network.load_state_dict(state)
    return curves, kept


@contextmanager
def _torch_state(settings: Settings) -> Iterator[None]:
    """Seed torch and set its threads for the run, and leave both as they were."""
    threads = torch.get_num_threads()
    gpus = range(0 if settings.device == "cpu" else torch.cuda.device_count())
    with torch.random.fork_rng(devices=gpus), torch.enable_grad():
        torch.manual_seed(settings.seed)
        torch.set_num_threads(settings.threads)
        try:
            yield
        finally:
            torch.set_num_threads(threads)
