"""How a model does on a split, and what its quantizers are doing."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from qtl.backends.encoded import Encoded
from qtl.data.dataset import Split
from qtl.engine.schedule import Flattener, Schedule, batches
from qtl.errors import QtlError, require
from qtl.nn.network import Network
from qtl.runtime.scorer import Scorer
from qtl.training.tasks import Numbers, Task

_FLAT = 1e-5  # of the scale: answers that deviate by less are all but constant


class Diverged(QtlError):
    def __init__(self, when: str) -> None:
        super().__init__(f"the loss turned NaN {when}. Try a lower recipe.lr.")


class Outcome(NamedTuple):
    metrics: dict[str, float]
    answers: Numbers
    threshold: float | None


class Evaluation:
    def __init__(self, task: Task, split: Split) -> None:
        self.task, self.split, self.outputs = task, split, ("logits", task.answer)
        self.trees = [task.data.trees[sentence] for sentence in split.pairs.ravel().tolist()]

    @torch.no_grad()
    def of_network(self, network: Network) -> Outcome:
        """With the threshold that suits this split best."""
        stacks = network.eval().encoded()
        parts = [network(trees, self.outputs, stacks).values() for trees in self._schedules]
        logits, answers = (torch.cat(each).cpu() for each in zip(*parts, strict=True))
        numbers = answers.double().numpy()
        return self._outcome(logits, numbers, self.task.threshold(self.split, numbers))

    def of_file(self, scorer: Scorer, threshold: float | None) -> Outcome:
        (logits, answers), _ = scorer.rows(self.trees, self.outputs)
        return self._outcome(torch.from_numpy(logits), answers.astype(np.float64), threshold)

    def require_sound(self, outcome: Outcome, name: str) -> None:
        """A model that says the same of everything has failed, whatever its figures."""
        if not math.isfinite(outcome.metrics["loss"]):
            raise Diverged(f"on the {name} split")
        usual = np.median(outcome.answers, axis=0)
        require(
            len(self.split) < 3
            or np.quantile(np.abs(outcome.answers - usual).max(1), 0.95) > _FLAT,
            f"the predictions are all but constant on the {name} split: the model's units are "
            "saturated or dead. Try a lower recipe.lr.",
        )
        require(
            math.isfinite(outcome.metrics[self.task.metric]),
            f"{name}_{self.task.metric} is undefined: the split needs two different gold scores",
        )

    def _outcome(self, logits: Tensor, answers: Numbers, threshold: float | None) -> Outcome:
        task, split = self.task, self.split
        loss = task.loss(logits, task.targets(split.scores, logits.shape[1])).item() / len(split)
        return Outcome({"loss": loss} | task.metrics(split, answers, threshold), answers, threshold)

    @cached_property
    def _schedules(self) -> list[Schedule]:
        flatten, size = Flattener(self.task.data.vocabulary), self.split.pairs.shape[1]
        return [Schedule.of(flatten(self.trees[part]), size) for part in batches(self.trees, size)]


class CodeWatch:
    """Over all quantized matrices: the share of codes that changed since the last look, the
    share of zero weights, and the error ‖W_q − W_f‖ / ‖W_f‖. Empty in full precision."""

    def __init__(self, network: Network) -> None:
        self.stacks = [stack for stack in network.stacks.values() if stack.bits < 32]
        self.last = self._encoded()

    @torch.no_grad()
    def __call__(self) -> dict[str, float]:
        if not self.stacks:
            return {}
        before, self.last = self.last, self._encoded()
        flips = _flat([old.codes != new.codes for old, new in zip(before, self.last, strict=True)])
        floats = _flat([stack.weight for stack in self.stacks])
        quantized = _flat([encoded.weights() for encoded in self.last])
        return {
            "flipped_share": flips.mean().item(),
            "zero_share": (quantized == 0).float().mean().item(),
            "quantization_error": ((quantized - floats).norm() / floats.norm()).item(),
        }

    def _encoded(self) -> list[Encoded]:
        return [stack.eval().encoded(checked=True) for stack in self.stacks]


def _flat(tensors: list[Tensor]) -> Tensor:
    return torch.cat([tensor.flatten() for tensor in tensors]).float()
