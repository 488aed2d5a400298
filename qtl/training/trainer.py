"""Steps of gradient descent, an epoch at a time."""

import math

import numpy as np
import torch
from torch import Tensor

from qtl.data.dataset import Dataset, Split
from qtl.errors import QtlError
from qtl.kernels.jit import Ints
from qtl.kernels.schedule import plan, plant
from qtl.nn.network import Network, summed_loss, targets
from qtl.training.optimizers import OPTIMIZERS, SCHEDULES
from qtl.training.settings import Recipe


class Diverged(QtlError):
    def __init__(self, when: str) -> None:
        super().__init__(f"the loss turned NaN {when}. Try a lower recipe.lr.")


class Trainer:
    """Each epoch has all the gold pairs and a fresh draw of the extra ones, shuffled together."""

    def __init__(
        self, network: Network, recipe: Recipe, data: Dataset, extra: Split | None, seed: int
    ) -> None:
        self.network, self.recipe, self.random = network, recipe, np.random.default_rng(seed)
        self.forest = plant(data.trees, data.vocabulary)
        splits = [data.train, *filter(None, [extra])]
        self.pairs = np.concatenate([split.pairs for split in splits])
        scores = torch.from_numpy(np.concatenate([split.scores for split in splits]))
        classes, device = network.head.out.out_features, network.vectors.device
        self.targets = targets(scores, data.score_range, classes).to(device)
        self.gold = len(data.train)
        # Freeing a block this large makes glibc keep a step's memory for the next step. Otherwise
        # it goes back to the system each time, and page faults take a third of a large batch.
        np.empty(31 << 20, np.uint8)

        self.quantized = network.cell.quantized_stacks()
        for gates in self.quantized:
            gates.weight.requires_grad_(recipe.matrices != "frozen")
        self.parameters: list[Tensor] = [p for p in network.parameters() if p.requires_grad]
        self.optimizer = OPTIMIZERS[recipe.optimizer](self.parameters, recipe.weight_decay)

    def epoch(self, number: int) -> float:
        """Train for an epoch, counted from 1, and return the mean loss of its pairs."""
        recipe, extra = self.recipe, len(self.pairs) - self.gold
        drawn = self.gold + self.random.permutation(extra)[: recipe.extra_per_epoch]
        order = self.random.permutation(np.concatenate([np.arange(self.gold), drawn]))
        pairs, p = self.pairs[order], self.targets[torch.from_numpy(order)]
        # The loss is linear in log p̂, so its gradient there is known for the whole epoch at once.
        anywhere = torch.zeros_like(p, requires_grad=True)
        (slopes,) = torch.autograd.grad(summed_loss(anywhere, p), anywhere)

        self.network.train()
        log_p = []
        for start in range(0, len(order), recipe.batch_size):
            batch = slice(start, start + recipe.batch_size)
            done = number - 1 + (start + len(pairs[batch]) / 2) / len(order)
            rate = recipe.lr * SCHEDULES[recipe.schedule](done / recipe.epochs)
            try:
                log_p.append(self._step(pairs[batch].T.ravel(), slopes[batch], rate))
            except (RuntimeError, IndexError):  # as a code out of range raises
                self._explain(number)
                raise
        loss = summed_loss(torch.cat(log_p), p).item() / len(order)
        self._explain(number)
        if not math.isfinite(loss):
            raise Diverged(f"in epoch {number}")
        return loss

    def _step(self, sentences: Ints, slopes: Tensor, rate: float) -> Tensor:
        log_p: Tensor = self.network(plan(self.forest, sentences))
        gradients = torch.autograd.grad(log_p, self.parameters, slopes, materialize_grads=True)
        self.optimizer.step(gradients, rate)
        for gates in self.quantized:
            if gates.weight.requires_grad:
                gates.quant.constrain(gates.weight.detach())
        return log_p.detach()

    def _explain(self, epoch: int) -> None:
        """Raise the error that a user can act on, if the weights or a quantizer are at fault."""
        if not all(parameter.sum().isfinite() for parameter in self.parameters):
            raise Diverged(f"in epoch {epoch}") from None
        for gates in self.quantized:
            gates.quant.checked(gates.weight)
