"""What all makers of trees share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from qtl.data.tree import MAX_WORDS, Shape, Tree
from qtl.errors import QtlError


class TextError(QtlError):
    """`texts[index]` cannot be made a tree. The caller knows its file and line."""

    def __init__(self, message: str, index: int = 0) -> None:
        super().__init__(message)
        self.index = index


def check_length(words: int, index: int) -> None:
    if not words:
        raise TextError("the sentence is empty", index)
    if words > MAX_WORDS:
        raise TextError(f"the text has {words:,} words, and the limit is {MAX_WORDS:,}", index)


class TreeMaker(ABC):
    """An option of the `trees` axis."""

    kind: ClassVar[str]

    @abstractmethod
    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        """One tree for each text."""

    def on(self, device: str) -> "TreeMaker":
        """A maker of the same trees that works on this device, if it can."""
        return self

    def origin(self) -> dict[str, str]:
        """What a model file keeps about its trees, to ask for the same kind later. No paths."""
        return {"kind": self.kind}

    @classmethod
    def from_origin(cls, origin: dict[str, str]) -> "TreeMaker":
        return cls()


@dataclass(frozen=True)
class Given(TreeMaker):
    """The trees that come with the data."""

    kind = "given"

    def parse(self, texts: Sequence[str], shape: Shape) -> list[Tree]:
        raise QtlError(
            "given trees cannot be made from text: list their files in data.parses, "
            "or choose trees=stanza, trees=balanced or trees=chain"
        )
