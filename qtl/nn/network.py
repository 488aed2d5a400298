"""From two trees to how related they are."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div

from qtl.kernels.schedule import Schedule
from qtl.nn.cells import Cell
from qtl.nn.tuned import tuned


class Dropout(NamedTuple):
    """The shares that training drops."""

    vectors: float = 0.0  # of the numbers in word vectors
    words: float = 0.0  # of whole words, which then read as unknown ones
    head: float = 0.0  # of the roots' units, the same ones on both sides of a pair


def _kept(like: Tensor, dropped: float) -> Tensor:
    """A mask of 0 and 1. Torch's own dropout draws it several times slower on a CPU."""
    return torch.rand_like(like).ge_(dropped)


class Head(nn.Module):
    """p̂ = softmax(W_p σ(W× (h_L ⊙ h_R) + W+ |h_L − h_R| + b) + b_p), over evenly spaced scores."""

    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.product = nn.Linear(inputs, hidden)
        self.distance = nn.Linear(inputs, hidden, bias=False)
        self.out = nn.Linear(hidden, classes)

    def forward(self, left: Tensor, right: Tensor, dropout: float = 0.0) -> Tensor:
        """Two of [pairs, inputs] → log p̂ [pairs, classes]."""
        product, distance = left * right, (left - right).abs()
        if dropout:
            mask = _kept(left, dropout) / (1 - dropout)
            product, distance = product * mask, distance * mask
        hidden = torch.sigmoid(self.product(product) + self.distance(distance))
        return torch.log_softmax(self.out(hidden), dim=-1)

    def of_pairs(self, states: Tensor, pairs: Tensor) -> Tensor:
        """log p̂ on the CPU, for any number of pairs [pairs, 2] of rows of `states`."""
        device = self.out.weight.device
        states, parts = states.to(device), torch.split(pairs.to(device), 4096)
        return torch.cat([self(*states[part.T]) for part in parts]).cpu()


def targets(scores: Tensor, score_range: tuple[float, float], classes: int) -> Tensor:
    """p_r = max(0, 1 − |y − r|), with y counted in classes. [pairs] → [pairs, classes]"""
    low, high = score_range
    y = ((scores - low) / (high - low)).clamp(0, 1) * (classes - 1)
    return (1 - (y[:, None] - torch.arange(classes)).abs()).clamp(min=0).float()


def expected_scores(log_p: Tensor, score_range: tuple[float, float]) -> Tensor:
    """ŷ = Σ r · p̂_r, on the user's scale. [pairs, classes] → [pairs]"""
    low, high = score_range
    return low + (high - low) * (log_p.exp() @ torch.linspace(0, 1, log_p.shape[1])).double()


def summed_loss(log_p: Tensor, p: Tensor) -> Tensor:
    """KL(p ‖ p̂) / classes, summed over the pairs."""
    return kl_div(log_p, p, reduction="sum") / p.shape[1]


class Network(nn.Module):
    """Frozen word vectors, a cell that reads both sentences, and the head."""

    vectors: Tensor

    def __init__(self, vectors: Tensor, cell: Cell, head: Head, dropout: Dropout) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.cell, self.head, self.dropout = cell, head, dropout

    def embed(self, trees: Schedule) -> Tensor:
        """The roots' states, [trees, hidden]."""
        x = self.vectors.index_select(0, torch.from_numpy(trees.words).to(self.vectors.device))
        if self.training and self.dropout.vectors:
            x *= _kept(x, self.dropout.vectors) / (1 - self.dropout.vectors)
        if self.training and self.dropout.words:
            x *= _kept(x[:, :1], self.dropout.words)
        return tuned(self.cell, x, trees) if x.is_cpu else self.cell(x, trees)

    def forward(self, trees: Schedule) -> Tensor:
        """All the left trees, then all the right ones → log p̂ [pairs, classes]."""
        left, right = self.embed(trees).chunk(2)
        log_p: Tensor = self.head(left, right, self.dropout.head if self.training else 0.0)
        return log_p
