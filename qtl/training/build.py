"""From settings to a network, and the trial that refuses what would not take effect."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from qtl.blame import users_code
from qtl.data.dataset import Dataset
from qtl.data.vocabulary import Vocabulary
from qtl.errors import require
from qtl.nn.network import Dropout, Network, starting_values
from qtl.nn.norms import NoNorm
from qtl.nn.quantizers import Even, FullPrecision, Quantizer
from qtl.nn.stack import scales_each_row
from qtl.nn.tracing import Traced, trace
from qtl.nn.words import WordTable
from qtl.training.export import export, table_tensors
from qtl.training.tasks import Task, task_of

if TYPE_CHECKING:
    from qtl.training.settings import Settings

_TRIAL_WORDS = 64


def traced(settings: "Settings", task: Task) -> Traced:
    model, readout, width = settings.model, settings.readout, task.data.vectors.shape[1]
    head = task.head(model.hidden or width, model.head_hidden, model.classes, readout.gives_cosine)
    with users_code("the model cannot be built"):
        return trace(model.node, settings.layernorm, readout, head, settings.activations, width)


def quantizers(settings: "Settings", stacks: Mapping[str, object]) -> dict[str, Quantizer]:
    """For each stack. The cell's follow `quant`, and the others stay in floats, unless named."""
    names = {stack: stack.removeprefix("cell.").partition(".")[0] for stack in stacks}
    known = [*dict.fromkeys(names.values()), "vectors"]
    for name in settings.quant_for:
        require(name in known, f"quant_for.{name}: this model has {', '.join(known)}")
    usual = {
        stack: settings.quant if stack.startswith("cell.") else FullPrecision() for stack in stacks
    }
    return {stack: settings.quant_for.get(names[stack], usual[stack]) for stack in stacks}


def build(settings: "Settings", task: Task, start: Mapping[str, Tensor] | None = None) -> Network:
    """With random weights, but for those in `start`."""
    recipe, description = settings.recipe, traced(settings, task)
    values = {"vectors": torch.from_numpy(task.data.vectors)} | starting_values(description)
    values |= start or {}
    bits = settings.vectors.bits
    of_words = settings.quant_for.get("vectors", FullPrecision() if bits == 32 else Even(bits))
    words = WordTable(values["vectors"], of_words, learns=settings.vectors.lr > 0)
    chosen = quantizers(settings, description.program.stacks)
    with users_code("a quantizer fails"):
        network = Network(description.program, values, chosen, task.data.vocabulary, words)
    network.dropout = Dropout(recipe.vector_dropout, recipe.word_dropout, recipe.head_dropout)
    return network


def try_out(settings: "Settings", data: Dataset) -> None:
    """Build the model at its real sizes, with a few words, and take it as far as its file."""
    few = Vocabulary(data.vocabulary.words[:_TRIAL_WORDS])
    task = task_of(replace(data, vocabulary=few, vectors=data.vectors[: 1 + _TRIAL_WORDS]))
    with torch.random.fork_rng(devices=[]):
        network = build(settings, task)
        with users_code("a quantizer fails"):
            _require_effect(settings, network)
            export(network, task, table_tensors(network.words), 0.5 if task.two_values else None)


def _require_effect(settings: "Settings", network: Network) -> None:
    stacks, cell = network.cell_stacks(), type(settings.model.node).__name__
    is_float = isinstance(settings.quant, FullPrecision)
    require(
        stacks or (is_float and type(settings.layernorm) is NoNorm),
        f"{cell} has no matrices, so it takes neither a quantizer nor a LayerNorm",
    )
    require(
        is_float or any(name.removeprefix("cell.") not in settings.quant_for for name in stacks),
        f"quant_for names every matrix of {cell}, so quant would have no effect: leave it out",
    )
    trains = settings.recipe.matrices == "trained"
    for name, quant in quantizers(settings, network.stacks).items():
        stack, kind = network.stacks[name], type(quant).__name__
        require(
            trains or not [*stack.quants.parameters()],
            f"{kind} learns its levels, and never trains under recipe=ptq or recipe=paper. "
            "Choose another recipe, or a quantizer that learns nothing.",
        )
        require(
            quant.group is None or scales_each_row(quant, stack.group),
            f"{kind} has no scale for each row, so quant.group would have no effect. "
            "Choose a quantizer that has, such as bwn, twn or even.",
        )
    if of_words := settings.quant_for.get("vectors"):
        require(settings.vectors.bits == 32, "set quant_for.vectors or vectors.bits, not both")
        plain = of_words.copy_for(network.words.floats()[None])
        require(
            of_words.bits == 32
            or (scales_each_row(of_words, network.program.inputs) and not [*plain.parameters()]),
            "quant_for.vectors needs a quantizer that computes a scale for each row, such as bwn, "
            "twn or even: a step sees only a few words",
        )
        require(of_words.group is None, "a word's vector has one scale, and takes no group")
