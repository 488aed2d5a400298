"""The settings of the word vectors."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from qtl.errors import require

MAX_EXTRA_WORDS = 5_000_000


class WordVectors(NamedTuple):
    """Distinct words and their vectors, in the order of their file."""

    words: list[str]
    matrix: NDArray[np.float32]  # [words, width]


@dataclass(frozen=True)
class Vectors:
    """Where the frozen word vectors come from, and how the model keeps them."""

    path: Path | None = None
    bits: int = 32
    extra_words: int = 0

    def __post_init__(self) -> None:
        if self.path is not None:
            object.__setattr__(self, "path", Path(self.path).expanduser())
        require(
            self.bits in (32, 8, 4, 2, 1), f"vectors.bits must be 32, 8, 4, 2 or 1, not {self.bits}"
        )
        require(
            0 <= self.extra_words <= MAX_EXTRA_WORDS,
            f"vectors.extra_words must be from 0 to {MAX_EXTRA_WORDS:,}, not {self.extra_words}",
        )
