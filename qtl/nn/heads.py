"""From an example's sentence vectors to its logits, and from those to its answer."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from qtl.graph.values import Value, ramp, sigmoid, softmax
from qtl.nn.parts import Gates, Learned, Part
from qtl.nn.readouts import rms_norm


class Head(Part, ABC):
    sentences: ClassVar[int]
    inputs: int
    classes: int

    @abstractmethod
    def forward(self, mask: Value, *sentences: Any, **__: Any) -> Value:
        """The logits. `mask` is dropout's, and 1 outside training."""

    def answers(self, logits: Value) -> dict[str, Value]:
        return {"probabilities": softmax(logits)}


class SentenceHead(Head):
    """logits = W z + b"""

    sentences = 1

    def __post_init__(self) -> None:
        self.out = Gates(rows=self.classes)
        self.out_bias = Learned(width=self.classes, spread=self.inputs**-0.5)

    def forward(self, mask: Value, z: Value) -> Any:
        return self.out(z * mask) + self.out_bias


class _PairHead(Head):
    """logits = W_p σ(W× (z_L ⊙ z_R) + W+ |z_L − z_R| + b) + b_p, and any term of the cosine."""

    sentences = 2
    hidden: int
    cosine: bool

    def __post_init__(self) -> None:
        self.product = Gates(rows=self.hidden)
        self.bias = Learned(width=self.hidden, spread=self.inputs**-0.5)
        self.distance = Gates(rows=self.hidden)
        self.out = Gates(rows=self.classes)
        self.out_bias = Learned(width=self.classes, spread=self.hidden**-0.5)

    def compare(self, mask: Value, left: Value, right: Value) -> Any:
        return self.product(left * right * mask) + self.distance(abs(left - right) * mask)

    @abstractmethod
    def from_cosine(self, cosine: Value) -> Value: ...

    def forward(self, mask: Value, left: Value, right: Value) -> Any:
        logits = self.out(sigmoid(self.compare(mask, left, right) + self.bias)) + self.out_bias
        if self.cosine:
            return logits + self.from_cosine((rms_norm(left) * rms_norm(right)).mean())
        return logits


class ScoreHead(_PairHead):
    """The classes are evenly spaced scores r, and the answer is ŷ = Σ r · p̂_r, from 0 to 1."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cosine:
            self.slope, self.offset = Learned(width=1, start=4), Learned(width=1, start=-2.5)

    def from_cosine(self, cosine: Value) -> Any:
        return (self.slope * cosine + self.offset) * (4 * ramp(self.classes) - 2)

    def answers(self, logits: Value) -> dict[str, Value]:
        return {"score": (softmax(logits) * ramp(self.classes)).mean() * self.classes}


class LabelHead(_PairHead):
    """It also reads z_L − z_R, since a label such as entailment depends on the order."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self.difference = Gates(rows=self.hidden)
        if self.cosine:
            self.slope = Learned(width=self.classes)

    def compare(self, mask: Value, left: Value, right: Value) -> Any:
        return super().compare(mask, left, right) + self.difference((left - right) * mask)

    def from_cosine(self, cosine: Value) -> Any:
        return self.slope * (8 * cosine - 5)
