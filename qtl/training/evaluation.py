"""How a network does on a split, and what its quantizer is doing."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qtl.data.dataset import Dataset, Split
from qtl.kernels.schedule import batches, plan, plant
from qtl.nn.cells import Cell
from qtl.nn.network import Network, expected_scores, summed_loss, targets
from qtl.nn.quantizers import Code
from qtl.runtime.metrics import mse, pearson, spearman

_PAIRS_AT_ONCE = 4096


class Evaluation:
    """One split, with its distinct sentences scheduled once for all epochs."""

    def __init__(self, data: Dataset, split: Split) -> None:
        sentences, places = np.unique(split.pairs, return_inverse=True)
        trees = [data.trees[sentence] for sentence in sentences]
        self.schedules = [
            plan(plant(part, data.vocabulary), np.arange(len(part), dtype=np.int32))
            for part in batches(trees)
        ]
        self.pairs, self.gold = torch.from_numpy(places), split.scores
        self.score_range = data.score_range

    @torch.no_grad()
    def __call__(self, network: Network) -> tuple[dict[str, float], NDArray[np.float64]]:
        """The metrics and the predicted scores."""
        network.eval()
        roots = torch.cat([network.embed(trees) for trees in self.schedules])
        parts = torch.split(self.pairs.to(roots.device), _PAIRS_AT_ONCE)
        log_p = torch.cat([network.head(*roots[part.T]) for part in parts]).cpu()
        p = targets(torch.tensor(self.gold), self.score_range, log_p.shape[1])
        predicted = expected_scores(log_p, self.score_range).numpy()
        metrics = {"loss": summed_loss(log_p, p).item() / len(p)}
        metrics |= {f.__name__: f(self.gold, predicted) for f in (pearson, spearman, mse)}
        return metrics, predicted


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
