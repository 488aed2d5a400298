"""From a tree's states to the sentence's vector."""

from typing import ClassVar

from qtl.errors import require
from qtl.graph.values import Value, constant
from qtl.nn.parts import Learned, Part


def rms_norm(x: Value) -> Value:
    return x * (x.square().mean() + 1e-6).rsqrt()


class Readout(Part):
    """A choice on the `readout` axis. By default it changes nothing."""

    sums_words: ClassVar[bool] = False  # whether `forward` reads `words`
    gives_cosine: ClassVar[bool] = False  # whether the head gets that of a pair's vectors

    def word(self, x: Value) -> Value:
        """What the cell reads of a word's vector."""
        return x

    def forward(self, h: Value, words: Value) -> Value:
        """From the root's h and the sum of the word vectors."""
        return h

    def loss(self, h: Value) -> Value:
        """What each sentence adds to the training loss."""
        return constant(0)


class Root(Readout):
    """The root's h, as in the study, or with `normalize` at a root mean square of 1."""

    normalize: bool = False

    def forward(self, h: Value, words: Value) -> Value:
        return rms_norm(h) if self.normalize else h


class Residual(Readout):
    """z = rms_norm(Σ x) + g ⊙ h: the tree corrects the sum of the words, as little as it can."""

    sums_words = gives_cosine = True
    penalty: float = 0.01  # for each sentence, on the mean square of g ⊙ h
    gain: float = 1.0  # g at the start

    def __post_init__(self) -> None:
        require(self.penalty >= 0, f"readout.penalty must be 0 or more, not {self.penalty}")
        self.g = Learned(start=self.gain)

    def word(self, x: Value) -> Value:
        return rms_norm(x)

    def forward(self, h: Value, words: Value) -> Value:
        z: Value = rms_norm(words) + self.g * h
        return z

    def loss(self, h: Value) -> Value:
        return self.penalty * Value.mean(self.g * h * (self.g * h))
