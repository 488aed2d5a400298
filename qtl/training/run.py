"""A run from start to end: build, train, keep an epoch, round, export, test."""

import math
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path

import torch
from tqdm import tqdm

from qtl.errors import require
from qtl.nn.network import Network
from qtl.runtime.contents import Tensors, word_vectors
from qtl.runtime.format import bytes_by_part, encode
from qtl.runtime.scorer import Scorer
from qtl.training.build import build, quantizers
from qtl.training.evaluation import CodeWatch, Evaluation
from qtl.training.export import export, round_head, table_tensors
from qtl.training.result import Result
from qtl.training.settings import Settings
from qtl.training.tasks import task_of
from qtl.training.trainer import Trainer
from qtl.training.weights import Curves, SavedRun, weights_file

OnEpoch = Callable[[int, dict[str, float]], object]


def train(
    settings: Settings,
    on_epoch: OnEpoch | None = None,
    trained: str | os.PathLike[str] | None = None,
) -> Result:
    """Do one run. `on_epoch` gets each epoch's number, from 1, and its curves.

    Without it, a progress bar counts the epochs. A run that quantizes after training may be given
    the folder where `settings.before_quantizing()` was `trained`, and then only quantizes.
    """
    settings.check()
    task, unquantized = task_of(settings.dataset()), settings.before_quantizing()
    require(unquantized or not trained, "only recipe=ptq with a quantizer takes a trained run")
    dev, test = Evaluation(task, task.data.dev), Evaluation(task, task.data.test)
    with _torch_state(settings):
        network = build(unquantized or settings, task, settings.start()).to(settings.device)
        table = None if settings.vectors.lr else _read_as_stored(network)
        if trained:
            curves, kept = _take(SavedRun.read(Path(trained)), network, on_epoch)
        else:
            curves, kept = _fit(network, Trainer(network, task, settings), dev, on_epoch)
        round_head(network)
        weights = weights_file(network, curves, kept)
        if unquantized:
            for name, quant in quantizers(settings, network.stacks).items():
                network.stacks[name].quantize_with(quant)
        table = table or _read_as_stored(network)  # learned vectors are final only now
        network.words.freeze()

        on_dev = dev.of_network(network)
        dev.require_sound(on_dev, "dev")
        # The file reads the test sentences: saturated gates magnify any difference in rounding.
        contents = export(network, task, table, on_dev.threshold)
        on_test = test.of_file(Scorer(contents), on_dev.threshold)
        test.require_sound(on_test, "test")

    file, best = encode(contents), f"dev_{task.metric}"
    metrics = {
        f"best_{best}": on_dev.metrics[task.metric] if unquantized else curves[kept - 1][best]
    }
    metrics |= {f"test_{name}": value for name, value in on_test.metrics.items()}
    metrics |= {"best_epoch": kept, "cell_bits": network.cell_bits(), "file_bytes": len(file)}
    metrics |= {
        f"bytes_{part}": n for part, n in bytes_by_part(contents.tensors, len(file)).items()
    }
    return Result(metrics, curves, network, file, weights, task, on_dev, on_test)


def _read_as_stored(network: Network) -> Tensors:
    """Let the network read its word vectors as a file keeps them, and return those tensors."""
    table = table_tensors(network.words)
    network.words.values = torch.from_numpy(word_vectors(table)).to(network.words.mean.device)
    return table


def _fit(
    network: Network, trainer: Trainer, dev: Evaluation, on_epoch: OnEpoch | None
) -> tuple[Curves, int]:
    """Train, and leave the network as it was after the kept epoch. Return the curves and that."""
    recipe, task = trainer.recipe, trainer.task
    watch, curves, best = CodeWatch(network), [], -math.inf
    epochs = range(1, recipe.epochs + 1)
    for epoch in epochs if on_epoch else tqdm(epochs, "Training", leave=False, delay=1):
        started = time.perf_counter()
        point = {"train_loss": trainer.epoch(epoch), "epoch_seconds": time.perf_counter() - started}
        on_dev = dev.of_network(network).metrics
        point |= {f"dev_{name}": on_dev[name] for name in task.curves} | watch()
        curves.append(point)
        if epoch == 1 or recipe.keep == "last" or on_dev[task.metric] > best:
            best = max(best, on_dev[task.metric])  # which ignores NaN
            kept, state = epoch, deepcopy(network.state_dict())
        if on_epoch:
            on_epoch(epoch, point)
    network.load_state_dict(state)
    for stack in network.stacks.values():
        stack.thaw()
    return curves, kept


def _take(run: SavedRun, network: Network, on_epoch: OnEpoch | None) -> tuple[Curves, int]:
    """In place of `_fit`, the weights and curves of a run that has done the same training."""
    require(run.program.to_json() == network.program.to_json(), f"{run.folder} is another model")
    for name, parameter in network.floats().items():
        parameter.detach().copy_(torch.tensor(run.floats[name]))
    for epoch, point in enumerate(run.curves if on_epoch else (), start=1):
        on_epoch(epoch, point)  # type: ignore[misc]
    return run.curves, run.kept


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
