"""How a network does on a split, and what its quantizer is doing."""

from functools import cached_property

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qtl.data.dataset import Dataset, Split
from qtl.kernels.schedule import Schedule, batches, plan, plant
from qtl.nn.cells import Cell
from qtl.nn.network import Head, Network, expected_scores, summed_loss, targets
from qtl.nn.quantizers import Code
from qtl.runtime.metrics import mse, pearson, spearman

Scored = tuple[dict[str, float], NDArray[np.float64]]


class Evaluation:
    """One split. Each of its distinct sentences is read once."""

    def __init__(self, data: Dataset, split: Split) -> None:
        sentences, places = np.unique(split.pairs, return_inverse=True)
        self.trees = [data.trees[sentence] for sentence in sentences]
        self.pairs, self.gold = torch.from_numpy(places), split.scores
        self.vocabulary, self.score_range = data.vocabulary, data.score_range

    @torch.no_grad()
    def __call__(self, network: Network) -> Scored:
        network.eval()
        return self.of_roots(network.head, torch.cat([*map(network.embed, self._schedules)]))

    @torch.no_grad()
    def of_roots(self, head: Head, roots: Tensor) -> Scored:
        """The metrics and the predicted scores, given the root state of each of `trees`."""
        log_p = head.of_pairs(roots, self.pairs)
        p = targets(torch.tensor(self.gold), self.score_range, log_p.shape[1])
        predicted = expected_scores(log_p, self.score_range).numpy()
        metrics = {"loss": summed_loss(log_p, p).item() / len(p)}
        metrics |= {f.__name__: f(self.gold, predicted) for f in (pearson, spearman, mse)}
        return metrics, predicted

    @cached_property
    def _schedules(self) -> list[Schedule]:
        parts = (self.trees[part] for part in batches(self.trees))
        return [plan(plant(p, self.vocabulary), np.arange(len(p), dtype=np.int32)) for p in parts]


class CodeWatch:
    """Over all of a cell's matrices: the share of codes that changed since the last look, the
    share of zero weights, and the error ‖W_q − W_f‖ / ‖W_f‖. Empty in full precision."""

    def __init__(self, cell: Cell) -> None:
        self.stacks = cell.quantized_stacks()
        self.last = self._codes()

    def __call__(self) -> dict[str, float]:
        if not self.stacks:
            return {}
        before, self.last = self.last, self._codes()
        flips = _flat([old.codes != new.codes for old, new in zip(before, self.last, strict=True)])
        floats = _flat([gates.weight for gates in self.stacks])
        quantized = _flat([code.values() for code in self.last])
        return {
            "flipped_share": flips.mean().item(),
            "zero_share": (quantized == 0).float().mean().item(),
            "quantization_error": ((quantized - floats).norm() / floats.norm()).item(),
        }

    def _codes(self) -> list[Code]:
        return [gates.quant.eval().checked(gates.weight) for gates in self.stacks]


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.detach().flatten() for tensor in tensors]).float()
