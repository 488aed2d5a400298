"""The child-sum Tree-GRU in plain torch, with all the nodes of one height in one batch."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from experiments.bench.nodes import Node, heights
from experiments.bench.peers.base import start_weights
from experiments.bench.peers.in_torch import TorchPeer, start_at
from experiments.bench.workloads import Workload

Edges = tuple[Tensor, Tensor]  # each child's row among all nodes, and its parent's in its height


class TreeGru(nn.Module):
    def __init__(self, inputs: int, hidden: int) -> None:
        super().__init__()
        self.W = nn.Linear(inputs, 3 * hidden)
        self.U_z, self.U_r, self.U_u = (nn.Linear(hidden, hidden, bias=False) for _ in range(3))

    def forward(self, x: Tensor, sizes: list[int], edges: list[Edges]) -> Tensor:
        """The nodes' states. `x` is sorted by height, and `sizes` counts each height's nodes."""
        leaves, *higher = self.W(x).split(sizes)
        w_z, _, w_u = leaves.chunk(3, dim=1)
        h: Tensor = (1 - w_z.sigmoid()) * w_u.tanh()
        for level, (children, parents) in zip(higher, edges, strict=True):
            w_z, w_r, w_u = level.chunk(3, dim=1)
            below, zeros = h.index_select(0, children), torch.zeros_like(w_z)
            total = zeros.index_add(0, parents, below)
            z = (w_z + self.U_z(total)).sigmoid()
            r = (w_r.index_select(0, parents) + self.U_r(below)).sigmoid()
            u = (w_u + self.U_u(zeros.index_add(0, parents, r * below))).tanh()
            h = torch.cat([h, torch.lerp(u, total, z)])
        return h


class BatchedGru(TorchPeer):
    def __init__(self, work: Workload) -> None:
        cell, start = TreeGru(work.vectors.matrix.shape[1], work.hidden), start_weights(work)
        start_at((cell.W, cell.U_z, cell.U_r, cell.U_u), (start["W"], *np.split(start["U"], 3)))
        super().__init__(work, cell)

    def prepare(self, nodes: list[Node]) -> NDArray[np.int64]:
        """Each node's word, its height, and how many places later its parent comes."""
        ahead = {child: n - child for n, node in enumerate(nodes) for child in node.children}
        steps = [ahead.get(place, 0) for place in range(len(nodes))]
        return np.array([[node.word for node in nodes], heights(nodes), steps])

    def roots(self, trees: Sequence[Any]) -> Tensor:
        words, height, ahead = np.concatenate(trees, axis=1)
        order, sizes = height.argsort(), np.bincount(height)
        row, starts = order.argsort(), sizes.cumsum()  # of each node, and of the heights from 1
        (children,) = ahead.nonzero()
        parents = row[children + ahead[children]]
        edges = []
        for start, stop in pairwise(starts):
            here = (start <= parents) & (parents < stop)
            edges.append((*map(torch.from_numpy, (row[children[here]], parents[here] - start)),))
        states: Tensor = self.cell(torch.from_numpy(self.vectors[words[order]]), [*sizes], edges)
        return states.index_select(0, torch.from_numpy(row[ahead == 0]))
