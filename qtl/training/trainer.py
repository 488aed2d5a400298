"""Steps of gradient descent, an epoch at a time."""

import math
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qtl.data.dataset import NO_LABEL
from qtl.engine.schedule import Forest, Schedule
from qtl.nn.network import Network
from qtl.training.evaluation import Diverged
from qtl.training.memory import keep_freed_memory
from qtl.training.optimizers import OPTIMIZERS, SCHEDULES, LazyAdam, Optimizer
from qtl.training.settings import Settings
from qtl.training.tasks import Task


class Trainer:
    """An epoch has the gold examples and a fresh draw of the extra ones, shuffled together."""

    def __init__(self, network: Network, task: Task, settings: Settings) -> None:
        keep_freed_memory()
        self.network, self.task, self.recipe = network, task, settings.recipe
        self.random, self.gold = np.random.default_rng(settings.seed), len(task.data.train)
        splits = [task.data.train, *filter(None, [settings.extra()])]
        self.examples = np.concatenate([split.pairs for split in splits])
        trained_on = task.data.trees[: self.examples.max() + 1]
        self.forests = [network.flatten([tree]) for tree in trained_on]
        self.trees: Schedule | None = None  # each batch is planned in the same one
        self.node_labels = [np.array(labels) for labels in task.data.node_labels or ()]
        self.targets = self._targets(np.concatenate([split.scores for split in splits]))
        self.outputs = tuple(
            name for name in ("logits", "penalty") if name in network.program.outputs
        )
        for stack in network.cell_stacks().values():
            if self.recipe.matrices == "frozen" and stack.bits < 32:
                stack.freeze()
        self.optimizers = _optimizers(network, settings)
        self.parameters = [each for optimizer in self.optimizers for each in optimizer.parameters]

    def epoch(self, number: int) -> float:
        """Train for an epoch, counted from 1, and return the mean loss of its examples."""
        recipe, extra = self.recipe, len(self.examples) - self.gold
        drawn = self.gold + self.random.permutation(extra)[: recipe.extra_per_epoch]
        order = self.random.permutation(np.concatenate([np.arange(self.gold), drawn]))
        self.network.train()
        losses, rows = [], 0
        for start in range(0, len(order), recipe.batch_size):
            batch = order[start : start + recipe.batch_size]
            done = (number - 1 + (start + len(batch) / 2) / len(order)) / recipe.epochs
            trees, targets = self.batch(batch)
            try:
                losses.append(self.step(trees, targets, SCHEDULES[recipe.schedule](done)))
            except (RuntimeError, IndexError):  # as a code out of range raises
                self._explain(number)
                raise
            rows += len(targets)
        self._explain(number)
        if not math.isfinite(loss := torch.stack(losses).sum().item() / rows):
            raise Diverged(f"in epoch {number}")
        return loss

    def batch(self, examples: NDArray[np.int64]) -> tuple[Schedule, Tensor]:
        """Where nodes have labels, each of those nodes is an example."""
        sentences = self.examples[examples].ravel().tolist()
        forest = Forest.joined([self.forests[sentence] for sentence in sentences])
        if self.trees is None or not self.trees.holds(forest):
            self.trees = Schedule.with_room(forest, self.network.program.sentences)
        trees = self.trees
        trees.plan(forest)
        if not self.node_labels:
            places = torch.from_numpy(examples).to(self.targets.device)
            return trees, self.targets.index_select(0, places)
        labels = np.concatenate([self.node_labels[sentence] for sentence in sentences])
        trees.read_at(np.flatnonzero(labels != NO_LABEL))
        return trees, self._targets(labels[labels != NO_LABEL])

    def step(self, trees: Schedule, targets: Tensor, share: float) -> Tensor:
        """At this share of the learning rates. Return the task's loss."""
        logits, *penalties = self.network(trees, self.outputs).values()
        loss = self.task.loss(logits, targets)
        total = sum((penalty.sum() for penalty in penalties), loss)
        gradients = iter(torch.autograd.grad(total, self.parameters, materialize_grads=True))
        for optimizer in self.optimizers:
            optimizer.step([*islice(gradients, len(optimizer.parameters))], share)
        for stack in self.network.stacks.values():
            if stack.weight.requires_grad:
                stack.constrain()
        return loss.detach()

    def _targets(self, gold: NDArray[np.float64]) -> Tensor:
        classes = self.network.program.outputs["logits"].width
        return self.task.targets(gold, classes).to(self.network.words.mean.device)

    def _explain(self, epoch: int) -> None:
        """Raise the error that a user can act on, if the weights or a quantizer are at fault."""
        if not all(parameter.sum().isfinite() for parameter in self.parameters):
            raise Diverged(f"in epoch {epoch}") from None
        for stack in self.network.stacks.values():
            stack.encoded(checked=True)


def _optimizers(network: Network, settings: Settings) -> list[Optimizer]:
    """Neither learned levels nor word vectors decay."""
    recipe, stacks = settings.recipe, network.stacks.values()
    kind = OPTIMIZERS[recipe.optimizer]
    weights = [stack.weight for stack in stacks if stack.weight.requires_grad]
    optimizers = (
        kind([*weights, *network.vectors.values()], recipe.lr, recipe.weight_decay),
        kind([level for stack in stacks for level in stack.quants.parameters()], recipe.lr),
        LazyAdam([*network.words.parameters()], settings.vectors.lr),
    )
    return [optimizer for optimizer in optimizers if optimizer.parameters]
