"""The options of `vectors`: whole words, or pieces of words."""

import logging
import math
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import KW_ONLY, dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from qtl.data.pieces import ALWAYS_KEPT
from qtl.data.source import Source
from qtl.data.vectors.piece_table import piece_table
from qtl.data.vectors.pretrained import model2vec_files, read_model2vec, read_wordllama
from qtl.data.vectors.reduction import principal_axes, sign_rotation
from qtl.data.vectors.word_table import check_unknown, keep_used, read_vectors
from qtl.data.vocabulary import PieceVocabulary, Vocabulary
from qtl.errors import QtlError, require, require_whole

log = logging.getLogger(__name__)

MAX_ENTRIES = 5_000_000
MAX_REDUCED_WIDTH = 1024


@dataclass(frozen=True)
class VectorSettings(ABC):
    """Where the table of vectors comes from, and how the model keeps it."""

    path: Path | None = None
    bits: int = 32
    _: KW_ONLY
    width: int | None = None  # by default the table's own, and the table is left as it is
    lr: float = 0.0  # 0 freezes the table

    def __post_init__(self) -> None:
        if self.path is not None:
            object.__setattr__(self, "path", Path(self.path).expanduser())
        require(
            self.bits in (32, 8, 4, 2, 1), f"vectors.bits must be 32, 8, 4, 2 or 1, not {self.bits}"
        )
        require(0 <= self.lr < math.inf, f"vectors.lr must be 0 (frozen) or more, not {self.lr}")
        if self.width is not None:
            require_whole("vectors.width", self.width, 1, MAX_REDUCED_WIDTH)

    @property
    @abstractmethod
    def editable_files(self) -> tuple[Path, ...]:
        """The files whose change makes the table another."""

    def for_source(self, source: Source) -> "VectorSettings":
        """What these settings mean for this data set."""
        return self

    @abstractmethod
    def table(
        self, source: Source, words: Counter[str], training_words: Counter[str]
    ) -> tuple[Vocabulary, NDArray[np.float32]]:
        """The entries for a data set with these words, and their vectors at full width."""

    def reduced(self, table: NDArray[np.float32]) -> NDArray[np.float32]:
        """The table at `width`, turned so that it loses little at few bits."""
        if self.width is None:
            return table
        require(
            self.width <= table.shape[1],
            f"vectors.width={self.width}, but the vectors are only {table.shape[1]} wide",
        )
        narrow = self._narrow(table, self.width)
        return (narrow @ sign_rotation(narrow)).astype(np.float32)

    @abstractmethod
    def _narrow(self, table: NDArray[np.float32], width: int) -> NDArray[np.floating]: ...


@dataclass(frozen=True)
class Vectors(VectorSettings):
    """Whole words, from `path` or with the data set. Where neither has any, the default pieces."""

    extra_words: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("vectors.extra_words", self.extra_words, 0, MAX_ENTRIES)

    @property
    def editable_files(self) -> tuple[Path, ...]:
        require(
            not (self.path and self.path.is_dir()),
            f"vectors.path={self.path} is a folder. For a Model2Vec model, add vectors=pieces.",
        )
        return (self.path,) if self.path else ()

    def for_source(self, source: Source) -> VectorSettings:
        if self.path or source.own_vectors() is not None:
            return self
        require(
            not self.extra_words,
            f"vectors.extra_words needs a file in vectors.path. Without one, data={source.name} "
            "uses word pieces, to which no word is unknown.",
        )
        return Pieces(bits=self.bits, width=self.width, lr=self.lr)

    def table(
        self, source: Source, words: Counter[str], training_words: Counter[str]
    ) -> tuple[Vocabulary, NDArray[np.float32]]:
        if self.path:
            supply = read_vectors(self.path, {*words, *map(str.lower, words)}, self.extra_words)
        elif (own := source.own_vectors()) is not None:
            supply = own
        else:
            raise QtlError(f"data={source.name} has no word vectors of its own")
        kept = keep_used(supply, words, self.extra_words)
        vocabulary = Vocabulary(kept.words)
        check_unknown(vocabulary, words, self.path or f"the vectors of {source.name}")
        return vocabulary, kept.matrix

    def _narrow(self, table: NDArray[np.float32], width: int) -> NDArray[np.floating]:
        return table @ principal_axes(table, width)


@dataclass(frozen=True)
class Pieces(VectorSettings):
    """Pieces of words, from WordLlama, or from the Model2Vec folder or hub name in `path`."""

    _: KW_ONLY
    pieces: int = 32_000  # at most

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("vectors.pieces", self.pieces, len(ALWAYS_KEPT), MAX_ENTRIES)

    @property
    def editable_files(self) -> tuple[Path, ...]:
        return model2vec_files(self.path) if self.path else ()

    def table(
        self, source: Source, words: Counter[str], training_words: Counter[str]
    ) -> tuple[Vocabulary, NDArray[np.float32]]:
        pretrained = read_model2vec(self.path) if self.path else read_wordllama()
        kept = piece_table(pretrained, training_words, self.pieces)
        log.info("Words are read as %s pieces from %s.", f"{len(kept.words):,}", pretrained.name)
        return PieceVocabulary(kept.words), kept.matrix

    def _narrow(self, table: NDArray[np.float32], width: int) -> NDArray[np.floating]:
        """These tables are made to be cut short, which loses less than PCA does."""
        return table[:, :width]
