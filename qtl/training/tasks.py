"""What depends on the kind of answer: the head, the loss and the metrics."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy, kl_div

from qtl.data.dataset import Dataset, Split
from qtl.errors import require
from qtl.metrics import auc, best_threshold, confusion, macro_f1, mse, pearson, spearman
from qtl.nn.heads import Head, LabelHead, ScoreHead, SentenceHead
from qtl.training.extra import has_unseen_sentence

Numbers = NDArray[np.float64]
Columns = dict[str, list[Any]]

HEAD_HIDDEN, CLASSES = 50, 5


class Task(ABC):
    """`answers` are always the rows of the head's `answer`, one for each example of a split."""

    metric: ClassVar[str]  # chooses the epoch; higher is better
    answer: ClassVar[str]
    curves: ClassVar[tuple[str, ...]]

    def __init__(self, data: Dataset) -> None:
        self.data = data
        gold = np.unique(
            np.concatenate([each.scores for each in (data.train, data.dev, data.test)])
        )
        self.two_values: tuple[float, ...] = tuple(gold.tolist()) if len(gold) == 2 else ()

    @abstractmethod
    def head(self, inputs: int, hidden: int, classes: int, cosine: bool) -> Head: ...

    @abstractmethod
    def targets(self, gold: Numbers, classes: int) -> Tensor: ...

    @abstractmethod
    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Summed over the examples."""

    @abstractmethod
    def scores(self, answers: Numbers) -> Numbers:
        """What a threshold is compared with."""

    @abstractmethod
    def metrics(
        self, split: Split, answers: Numbers, threshold: float | None
    ) -> dict[str, float]: ...

    @abstractmethod
    def columns(self, split: Split, answers: Numbers, threshold: float | None) -> Columns:
        """For a table of the examples: "gold", "predicted", and last their "error"."""

    def threshold(self, split: Split, answers: Numbers) -> float | None:
        if not self.two_values:
            return None
        return best_threshold(split.scores == self.two_values[1], self.scores(answers))

    def confusion(self, split: Split, answers: Numbers, threshold: float | None) -> Columns | None:
        return None

    def _auc(self, split: Split, answers: Numbers) -> dict[str, float]:
        if not self.two_values:
            return {}
        return {"auc": auc(split.scores == self.two_values[1], self.scores(answers))}


class Relatedness(Task):
    """A score for each pair."""

    metric, answer, curves = "pearson", "score", ("loss", "pearson", "mse")

    def head(self, inputs: int, hidden: int, classes: int, cosine: bool) -> Head:
        return ScoreHead(inputs, classes, hidden, cosine)

    def targets(self, gold: Numbers, classes: int) -> Tensor:
        """p_r = max(0, 1 − |y − r|), with y counted in classes. [pairs] → [pairs, classes]"""
        low, high = self.data.score_range
        y = ((torch.tensor(gold) - low) / (high - low)).clamp(0, 1) * (classes - 1)
        return (1 - (y[:, None] - torch.arange(classes)).abs()).clamp(min=0).float()

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        """KL(p ‖ p̂) / classes"""
        return kl_div(logits.log_softmax(-1), targets, reduction="sum") / targets.shape[1]

    def scores(self, answers: Numbers) -> Numbers:
        low, high = self.data.score_range
        return low + (high - low) * answers[:, 0]

    def metrics(self, split: Split, answers: Numbers, threshold: float | None) -> dict[str, float]:
        gold, predicted = split.scores, self.scores(answers)
        metrics = {f.__name__: f(gold, predicted) for f in (pearson, spearman, mse)}
        if split is self.data.test and (unseen := has_unseen_sentence(self.data, split)).sum() > 2:
            metrics["pearson_unseen"] = pearson(gold[unseen], predicted[unseen])
        return metrics | self._auc(split, answers)

    def columns(self, split: Split, answers: Numbers, threshold: float | None) -> Columns:
        gold, predicted = split.scores, self.scores(answers)
        errors = np.abs(predicted - gold)
        return {"gold": gold.tolist(), "predicted": predicted.tolist(), "error": errors.tolist()}


class Classification(Task):
    """A label for each sentence, or for each pair."""

    metric, answer, curves = "accuracy", "probabilities", ("loss", "accuracy")

    def head(self, inputs: int, hidden: int, classes: int, cosine: bool) -> Head:
        name, labels = self.data.name, len(self.data.labels)
        require(classes == CLASSES, f"model.classes is for scores, and {name} has {labels} labels")
        if self.data.train.pairs.shape[1] == 2:
            return LabelHead(inputs, labels, hidden, cosine)
        require(
            hidden == HEAD_HIDDEN, f"model.head_hidden is for pairs, which {name} does not have"
        )
        return SentenceHead(inputs, labels)

    def targets(self, gold: Numbers, classes: int) -> Tensor:
        return torch.tensor(gold, dtype=torch.long)

    def loss(self, logits: Tensor, targets: Tensor) -> Tensor:
        return cross_entropy(logits, targets, reduction="sum")

    def scores(self, answers: Numbers) -> Numbers:
        return answers[:, -1]

    def metrics(self, split: Split, answers: Numbers, threshold: float | None) -> dict[str, float]:
        predicted = self._predicted(answers, threshold)
        accuracy, f1 = float(np.mean(predicted == split.scores)), macro_f1(split.scores, predicted)
        return {"accuracy": accuracy, "macro_f1": f1} | self._auc(split, answers)

    def columns(self, split: Split, answers: Numbers, threshold: float | None) -> Columns:
        gold, predicted = split.scores.astype(int), self._predicted(answers, threshold)
        labels, examples = self.data.labels, np.arange(len(split))
        return {
            "gold": [labels[place] for place in gold],
            "predicted": [labels[place] for place in predicted],
            "probability": answers[examples, predicted].tolist(),
            "error": (1 - answers[examples, gold]).tolist(),
        }

    def confusion(self, split: Split, answers: Numbers, threshold: float | None) -> Columns | None:
        labels = self.data.labels
        counts = confusion(split.scores, self._predicted(answers, threshold), len(labels))
        names = (f"predicted {label}" for label in labels)
        return {"gold": [*labels]} | dict(zip(names, counts.T.tolist(), strict=True))

    def _predicted(self, answers: Numbers, threshold: float | None) -> NDArray[np.int64]:
        return answers.argmax(1) if threshold is None else 1 * (self.scores(answers) >= threshold)


def task_of(data: Dataset) -> Task:
    return Classification(data) if data.labels else Relatedness(data)
