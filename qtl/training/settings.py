"""Everything that decides a run."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, get_args

import torch

from qtl.data.dataset import Dataset, Split
from qtl.data.load import load_dataset
from qtl.data.sick import Sick
from qtl.data.source import Source
from qtl.data.trees import TreeMaker
from qtl.data.vectors import Vectors
from qtl.errors import QtlError, require
from qtl.nn.cells import CELLS
from qtl.nn.norms import NoNorm, Norm
from qtl.nn.quantizers import FullPrecision, Quantizer
from qtl.runtime.format import MAX_SIZE
from qtl.training.extra import read_extra
from qtl.training.optimizers import OPTIMIZERS, SCHEDULES

Matrices = Literal["trained", "frozen", "quantized_after"]
Keep = Literal["best", "last"]


def _choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    require(value in choices, f"{name} must be one of {', '.join(choices)}, not {value!r}")


def _whole(name: str, value: object, low: int, high: int) -> None:
    require(
        isinstance(value, int) and low <= value <= high,
        f"{name} must be a whole number from {low} to {high:,}, not {value!r}",
    )


@dataclass(frozen=True)
class Model:
    """The cell and the sizes. The width of its input is that of the word vectors."""

    cell: str = "childsum"
    hidden: int = 150
    head_hidden: int = 50
    classes: int = 5

    def __post_init__(self) -> None:
        _choice("model.cell", self.cell, tuple(CELLS))
        _whole("model.hidden", self.hidden, 2, MAX_SIZE // 4)
        _whole("model.head_hidden", self.head_hidden, 1, MAX_SIZE)
        _whole("model.classes", self.classes, 2, MAX_SIZE)


@dataclass(frozen=True)
class Recipe:
    """How a model learns. The defaults are `recipe=standard`."""

    matrices: Matrices = "trained"  # what becomes of the cell's matrices, if they are quantized
    epochs: int = 10
    batch_size: int = 25
    optimizer: str = "adagrad"
    lr: float = 0.025
    schedule: str = "constant"
    weight_decay: float = 1e-4
    vector_dropout: float = 0.0
    word_dropout: float = 0.0
    head_dropout: float = 0.0
    keep: Keep = "best"  # the epoch with the best dev Pearson, or the last
    extra_pairs: Path | None = None  # scored by a teacher
    extra_per_epoch: int = 0

    def __post_init__(self) -> None:
        if self.extra_pairs is not None:
            object.__setattr__(self, "extra_pairs", Path(self.extra_pairs).expanduser())
        _choice("recipe.matrices", self.matrices, get_args(Matrices))
        _choice("recipe.optimizer", self.optimizer, tuple(OPTIMIZERS))
        _choice("recipe.schedule", self.schedule, tuple(SCHEDULES))
        _choice("recipe.keep", self.keep, get_args(Keep))
        _whole("recipe.epochs", self.epochs, 1, 10**6)
        _whole("recipe.batch_size", self.batch_size, 1, 10**6)
        _whole("recipe.extra_per_epoch", self.extra_per_epoch, 0, 10**9)
        require(self.lr > 0, f"recipe.lr must be above 0, not {self.lr}")
        require(self.weight_decay >= 0, f"recipe.weight_decay is below 0: {self.weight_decay}")
        for name in ("vector_dropout", "word_dropout", "head_dropout"):
            share = getattr(self, name)
            require(0 <= share < 1, f"recipe.{name} must be at least 0 and below 1, not {share}")
        require(
            (self.extra_pairs is None) == (self.extra_per_epoch == 0),
            "recipe.extra_pairs and recipe.extra_per_epoch go together: set both or neither",
        )


@dataclass(frozen=True)
class Settings:
    """One run. Settings that have no meaning cannot be constructed."""

    model: Model = field(default_factory=Model)
    quant: Quantizer = field(default_factory=FullPrecision)
    layernorm: Norm = field(default_factory=NoNorm)
    recipe: Recipe = field(default_factory=Recipe)
    data: Source = field(default_factory=Sick)
    trees: TreeMaker | None = None  # by default, the data set's usual kind
    vectors: Vectors = field(default_factory=Vectors)
    seed: int = 0
    threads: int = 1
    device: str = "cpu"

    def __post_init__(self) -> None:
        for name, kind in _AXES.items():
            value = getattr(self, name)
            require(
                isinstance(value, kind) or (name == "trees" and value is None),
                f"{name} must be an instance of {kind.__module__}.{kind.__name__}, not {value!r}",
            )
        _whole("seed", self.seed, 0, 2**63 - 1)
        _whole("threads", self.threads, 1, 1024)
        self._check_device()
        self._check_quantizer()

    def dataset(self) -> Dataset:
        trees, shape = self.trees or self.data.default_trees, CELLS[self.model.cell].shape
        return load_dataset(self.data, trees, self.vectors, shape)

    def extra(self) -> Split | None:
        """The teacher-scored pairs, if the recipe has any."""
        path = self.recipe.extra_pairs
        return None if path is None else read_extra(path, self.dataset())

    def inputs_digest(self) -> str:
        """Load and check all that the run reads, and digest its contents."""
        digest = hashlib.sha256(self.dataset().digest.encode())
        if extra := self.extra():
            digest.update(extra.pairs.tobytes() + extra.scores.tobytes())
        return digest.hexdigest()

    def _check_device(self) -> None:
        gpus = 0 if self.device == "cpu" else torch.cuda.device_count()
        present = ["cpu", *["cuda"][:gpus], *(f"cuda:{gpu}" for gpu in range(gpus))]
        if self.device not in present:
            cause = "" if gpus else ": torch finds no CUDA device here"
            raise QtlError(f"device={self.device} is not available{cause}. Choose from {present}.")

    def _check_quantizer(self) -> None:
        if isinstance(self.quant, FullPrecision):
            return
        with torch.random.fork_rng(devices=[]):
            w = torch.rand(2, 12, 16) - 0.5
            trial = self.quant.copy_for(w)
            trial.checked(w)
        require(
            self.recipe.matrices == "trained" or not list(trial.parameters()),
            f"{type(trial).__name__} learns its levels, and never trains under recipe=ptq or "
            "recipe=paper. Choose another recipe, or a quantizer that learns nothing.",
        )


_AXES: dict[str, type] = {
    "model": Model,
    "quant": Quantizer,
    "layernorm": Norm,
    "recipe": Recipe,
    "data": Source,
    "trees": TreeMaker,
    "vectors": Vectors,
}
