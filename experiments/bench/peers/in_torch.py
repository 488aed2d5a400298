"""The head, the loss and the optimizer of the peers that use torch."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from experiments.bench.peers import base
from experiments.bench.workloads import Workload


def start_at(layers: Sequence[nn.Linear], weights: Sequence[base.Floats]) -> None:
    for layer, weight in zip(layers, weights, strict=True):
        layer.weight.data = torch.from_numpy(weight)
        if layer.bias is not None:
            nn.init.zeros_(layer.bias)


class TorchPeer(base.Peer):
    def __init__(self, work: Workload, cell: nn.Module) -> None:
        super().__init__(work)
        hidden = nn.Linear(2 * work.hidden, base.HEAD_HIDDEN)
        output = nn.Linear(base.HEAD_HIDDEN, base.CLASSES)
        start = base.start_weights(work)
        start_at((hidden, output), (start["hidden"], start["output"]))
        self.cell = cell
        self.head = nn.Sequential(hidden, nn.Sigmoid(), output, nn.LogSoftmax(dim=1))
        parameters = [*cell.parameters(), *self.head.parameters()]
        self.optimizer = torch.optim.Adagrad(
            parameters, base.LR, weight_decay=base.WEIGHT_DECAY, fused=True
        )

    @abstractmethod
    def roots(self, trees: Sequence[Any]) -> Tensor:
        """[trees, hidden]"""

    def step(self, trees: Sequence[Any], targets: base.Floats) -> float:
        self.optimizer.zero_grad()
        cross_entropy = -(torch.from_numpy(targets) * self._log_probabilities(trees)).sum()
        torch.autograd.backward(cross_entropy / self.divisor)
        self.optimizer.step()
        return cross_entropy.item()

    def score(self, trees: Sequence[Any]) -> base.Floats:
        with torch.inference_mode():
            scores: base.Floats = self._log_probabilities(trees).exp().numpy() @ base.RANKS
        return scores

    def _log_probabilities(self, trees: Sequence[Any]) -> Tensor:
        roots = self.roots(trees)
        left, right = roots[0::2], roots[1::2]
        result: Tensor = self.head(torch.cat([left * right, (left - right).abs()], dim=1))
        return result
