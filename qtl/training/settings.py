"""Everything that decides a run."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, get_args

import torch
from torch import Tensor

from qtl.data.dataset import Dataset, Split
from qtl.data.load import load_dataset
from qtl.data.sick import Sick
from qtl.data.source import Source
from qtl.data.tree import Shape
from qtl.data.trees import TreeMaker
from qtl.data.vectors import Vectors, VectorSettings
from qtl.errors import QtlError, require, require_choice, require_whole
from qtl.graph.ops import MAX_WIDTH
from qtl.nn.cells import CELLS
from qtl.nn.norms import NoNorm, Norm
from qtl.nn.parts import Cell
from qtl.nn.quantizers import FullPrecision, Quantizer
from qtl.nn.readouts import Readout, Root
from qtl.nn.tracing import Activations
from qtl.training.build import traced, try_out
from qtl.training.extra import read_extra
from qtl.training.optimizers import OPTIMIZERS, SCHEDULES
from qtl.training.tasks import CLASSES, HEAD_HIDDEN, task_of
from qtl.training.weights import SavedRun

Matrices = Literal["trained", "frozen", "quantized_after"]
Keep = Literal["best", "last"]


@dataclass(frozen=True)
class Model:
    """The cell and the sizes. The width of its input is that of the word vectors."""

    cell: str | Cell = "childsum"  # a built-in one's name, or your own
    hidden: int | None = 150  # None for the width of the word vectors
    head_hidden: int = HEAD_HIDDEN
    classes: int = CLASSES

    def __post_init__(self) -> None:
        require(
            isinstance(self.cell, Cell) or self.cell in (*CELLS,),
            f"model.cell must be one of {', '.join(CELLS)}, or an instance of qtl.Cell, "
            f"not {self.cell!r}",
        )
        if self.hidden is not None:
            require_whole("model.hidden", self.hidden, 2, MAX_WIDTH // 4)
        require_whole("model.head_hidden", self.head_hidden, 1, MAX_WIDTH)
        require_whole("model.classes", self.classes, 2, MAX_WIDTH)

    @property
    def node(self) -> Cell:
        """The cell, as an object."""
        return CELLS[self.cell] if isinstance(self.cell, str) else self.cell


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
    keep: Keep = "best"  # the epoch with the best dev score, or the last
    extra_pairs: Path | None = None  # scored by a teacher
    extra_per_epoch: int = 0
    init: Path | None = None  # a finished run, whose float weights are the start

    def __post_init__(self) -> None:
        for name in "extra_pairs", "init":
            if (path := getattr(self, name)) is not None:
                object.__setattr__(self, name, Path(path).expanduser())
        require_choice("recipe.matrices", self.matrices, get_args(Matrices))
        require_choice("recipe.optimizer", self.optimizer, tuple(OPTIMIZERS))
        require_choice("recipe.schedule", self.schedule, tuple(SCHEDULES))
        require_choice("recipe.keep", self.keep, get_args(Keep))
        require_whole("recipe.epochs", self.epochs, 1, 10**6)
        require_whole("recipe.batch_size", self.batch_size, 1, 10**6)
        require_whole("recipe.extra_per_epoch", self.extra_per_epoch, 0, 10**9)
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
    """One run."""

    model: Model = field(default_factory=Model)
    quant: Quantizer = field(default_factory=FullPrecision)
    layernorm: Norm = field(default_factory=NoNorm)
    recipe: Recipe = field(default_factory=Recipe)
    data: Source = field(default_factory=Sick)
    trees: TreeMaker | None = None  # by default, the data set's usual kind
    vectors: VectorSettings = field(default_factory=Vectors)
    seed: int = 0
    threads: int = 1
    device: str = "cpu"
    readout: Readout = field(default_factory=Root)
    activations: Activations = field(default_factory=Activations)
    quant_for: Mapping[str, Quantizer] = field(default_factory=dict)  # a stack, head or vectors

    def __post_init__(self) -> None:
        for name, kind in _AXES.items():
            value = getattr(self, name)
            require(
                isinstance(value, kind) or (name == "trees" and value is None),
                f"{name} must be an instance of {kind.__module__}.{kind.__name__}, not {value!r}",
            )
        for name, quant in self.quant_for.items():
            require(isinstance(quant, Quantizer), f"quant_for[{name!r}] is no Quantizer: {quant!r}")
        require_whole("seed", self.seed, 0, 2**63 - 1)
        require_whole("threads", self.threads, 1, 1024)
        self._check_device()

    def dataset(self) -> Dataset:
        trees, shape = self.trees or self.data.default_trees, Shape(self.model.node.shape)
        return load_dataset(self.data, trees, self.vectors, shape, self.device)

    def extra(self) -> Split | None:
        """The teacher-scored pairs, if the recipe has any."""
        path = self.recipe.extra_pairs
        return None if path is None else read_extra(path, self.dataset())

    def start(self) -> dict[str, Tensor]:
        """The weights of `recipe.init`, if there is one."""
        if self.recipe.init is None:
            return {}
        program = traced(self, task_of(self.dataset())).program
        return SavedRun.read(self.recipe.init).start_for(program, self.dataset())

    def before_quantizing(self) -> "Settings | None":
        """The run in floats that this one quantizes afterwards, if it does."""
        of_words = {name: quant for name, quant in self.quant_for.items() if name == "vectors"}
        others = [
            self.quant,
            *(quant for name, quant in self.quant_for.items() if name != "vectors"),
        ]
        if self.recipe.matrices != "quantized_after" or all(q.bits == 32 for q in others):
            return None
        recipe = replace(self.recipe, matrices="trained")
        return replace(self, quant=FullPrecision(), quant_for=of_words, recipe=recipe)

    def check(self) -> None:
        """Refuse a model that cannot be trained and saved, or a choice without effect."""
        parts = self.model.node, self.quant, self.layernorm, self.readout, *self.quant_for.values()
        described = repr(replace(self, seed=0, recipe=Recipe(self.recipe.matrices)))
        key = self.dataset().digest, described, *map(type, parts)
        if key not in _TRIED:
            try_out(self, self.dataset())
            _TRIED.add(key)

    def inputs_digest(self) -> str:
        """Load and check all that the run reads, and digest its contents."""
        self.check()
        digest = hashlib.sha256(self.dataset().digest.encode())
        if extra := self.extra():
            digest.update(extra.pairs.tobytes() + extra.scores.tobytes())
        if self.recipe.init:
            self.start()  # refuses weights that do not fit
            digest.update(SavedRun.read(self.recipe.init).digest.encode())
        return digest.hexdigest()

    def _check_device(self) -> None:
        gpus = 0 if self.device == "cpu" else torch.cuda.device_count()
        present = ["cpu", *["cuda"][:gpus], *(f"cuda:{gpu}" for gpu in range(gpus))]
        if self.device not in present:
            cause = "" if gpus else ": torch finds no CUDA device here"
            raise QtlError(f"device={self.device} is not available{cause}. Choose from {present}.")


_AXES: dict[str, type] = {
    "model": Model,
    "quant": Quantizer,
    "layernorm": Norm,
    "recipe": Recipe,
    "data": Source,
    "trees": TreeMaker,
    "vectors": VectorSettings,
    "readout": Readout,
    "activations": Activations,
    "quant_for": Mapping,
}
_TRIED = set[object]()  # the models that have passed their trial
