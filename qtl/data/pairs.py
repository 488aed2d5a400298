"""Files of sentence pairs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.text import read_text


@dataclass(frozen=True, eq=False)
class PairsFile:
    """Pairs in the order of their file."""

    path: Path
    ids: tuple[str, ...]
    left: tuple[str, ...]
    right: tuple[str, ...]
    scores: NDArray[np.float64]
    lines: tuple[int, ...]


def read_pairs(path: Path) -> PairsFile:
    rows = [line.split("\t") for line in read_text(path).splitlines()[1:]]
    ids, left, right, scores, _ = (tuple(map(str.strip, cells)) for cells in zip(*rows))
    return PairsFile(path, ids, left, right, np.array(scores, float), tuple(range(2, len(ids) + 2)))
