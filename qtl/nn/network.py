"""From two trees to how related they are."""

import torch
from torch import Tensor, nn
from torch.nn.functional import kl_div

from qtl.kernels.schedule import Schedule
from qtl.nn.cells import Cell
from qtl.nn.tuned import tuned


class Head(nn.Module):
    """p̂ = softmax(W_p σ(W× (h_L ⊙ h_R) + W+ |h_L − h_R| + b) + b_p), over evenly spaced scores."""

    def __init__(self, inputs: int, hidden: int, classes: int) -> None:
        super().__init__()
        self.product = nn.Linear(inputs, hidden)
        self.distance = nn.Linear(inputs, hidden, bias=False)
        self.out = nn.Linear(hidden, classes)

    def forward(self, left: Tensor, right: Tensor) -> Tensor:
        """Two of [pairs, inputs] → log p̂ [pairs, classes]."""
        hidden = torch.sigmoid(self.product(left * right) + self.distance((left - right).abs()))
        return torch.log_softmax(self.out(hidden), dim=-1)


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

    def __init__(self, vectors: Tensor, cell: Cell, head: Head, word_dropout: float) -> None:
        super().__init__()
        self.register_buffer("vectors", vectors, persistent=False)
        self.cell, self.head, self.word_dropout = cell, head, word_dropout

    def embed(self, trees: Schedule) -> Tensor:
        """The roots' states, [trees, hidden]."""
        x = self.vectors.index_select(0, torch.from_numpy(trees.words).to(self.vectors.device))
        if self.training and self.word_dropout:
            x *= torch.rand_like(x).ge_(self.word_dropout).div_(1 - self.word_dropout)
        return tuned(self.cell, x, trees) if x.is_cpu else self.cell(x, trees)

    def forward(self, trees: Schedule) -> Tensor:
        """All the left trees, then all the right ones → log p̂ [pairs, classes]."""
        log_p: Tensor = self.head(*self.embed(trees).chunk(2))
        return log_p
