"""pytorch-tree-lstm, which offers the child-sum cell only."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from treelstm import TreeLSTM, batch_tree_input

from experiments.bench.nodes import Node
from experiments.bench.peers import base
from experiments.bench.workloads import Workload


class PytorchTreeLstm(base.Peer):
    def __init__(self, work: Workload) -> None:
        super().__init__(work)
        h = work.hidden
        self.cell = cell = TreeLSTM(self.vectors.shape[1], h)
        hidden = nn.Linear(2 * h, base.HEAD_HIDDEN)
        output = nn.Linear(base.HEAD_HIDDEN, base.CLASSES)
        self.head = nn.Sequential(hidden, nn.Sigmoid(), output, nn.LogSoftmax(dim=1))
        start = base.start_weights(work)
        layers = cell.W_iou, cell.W_f, cell.U_iou, cell.U_f, hidden, output
        weights = *np.split(start["W"], [3 * h]), *np.split(start["U"], [3 * h])
        for layer, weight in zip(layers, (*weights, start["hidden"], start["output"]), strict=True):
            layer.weight.data = torch.from_numpy(weight)
            if layer.bias is not None:
                nn.init.zeros_(layer.bias)
        parameters = [*cell.parameters(), *self.head.parameters()]
        self.optimizer = torch.optim.Adagrad(
            parameters, base.LR, weight_decay=base.WEIGHT_DECAY, fused=True
        )

    def prepare(self, nodes: list[Node]) -> dict[str, Tensor]:
        heights: list[int] = []
        for node in nodes:
            heights.append(1 + max((heights[child] for child in node.children), default=-1))
        links = [(parent, child) for parent, node in enumerate(nodes) for child in node.children]
        edges = torch.tensor(links, dtype=torch.long).reshape(-1, 2)
        return {
            "features": torch.from_numpy(self.vectors[np.array([node.word for node in nodes])]),
            "node_order": torch.tensor(heights),
            "adjacency_list": edges,
            "edge_order": torch.tensor(heights)[edges[:, 0]],
        }

    def step(self, trees: Sequence[Any], targets: base.Floats) -> float:
        self.optimizer.zero_grad()
        cross_entropy = -(torch.from_numpy(targets) * self._log_probabilities(trees)).sum()
        torch.autograd.backward(cross_entropy / base.CLASSES)
        self.optimizer.step()
        return cross_entropy.item()

    def score(self, trees: Sequence[Any]) -> base.Floats:
        with torch.inference_mode():
            scores: base.Floats = self._log_probabilities(trees).exp().numpy() @ base.RANKS
        return scores

    def _log_probabilities(self, trees: Sequence[Any]) -> Tensor:
        batch = batch_tree_input(trees)
        sizes = batch.pop("tree_sizes")
        roots = self.cell(**batch)[0][np.cumsum(sizes) - 1]
        left, right = roots[0::2], roots[1::2]
        result: Tensor = self.head(torch.cat([left * right, (left - right).abs()], dim=1))
        return result
