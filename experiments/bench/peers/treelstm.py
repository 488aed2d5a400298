"""pytorch-tree-lstm, which offers the child-sum cell only."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from treelstm import TreeLSTM, batch_tree_input

from experiments.bench.nodes import Node, heights
from experiments.bench.peers.base import start_weights
from experiments.bench.peers.in_torch import TorchPeer, start_at
from experiments.bench.workloads import Workload


class PytorchTreeLstm(TorchPeer):
    def __init__(self, work: Workload) -> None:
        h, start = work.hidden, start_weights(work)
        cell = TreeLSTM(work.vectors.matrix.shape[1], h)
        weights = *np.split(start["W"], [3 * h]), *np.split(start["U"], [3 * h])
        start_at((cell.W_iou, cell.W_f, cell.U_iou, cell.U_f), weights)
        super().__init__(work, cell)

    def prepare(self, nodes: list[Node]) -> dict[str, Tensor]:
        links = [(parent, child) for parent, node in enumerate(nodes) for child in node.children]
        edges = torch.tensor(links, dtype=torch.long).reshape(-1, 2)
        order = torch.tensor(heights(nodes))
        return {
            "features": torch.from_numpy(self.vectors[np.array([node.word for node in nodes])]),
            "node_order": order,
            "adjacency_list": edges,
            "edge_order": order[edges[:, 0]],
        }

    def roots(self, trees: Sequence[Any]) -> Tensor:
        batch = batch_tree_input(trees)
        sizes = batch.pop("tree_sizes")
        roots: Tensor = self.cell(**batch)[0][np.cumsum(sizes) - 1]
        return roots
