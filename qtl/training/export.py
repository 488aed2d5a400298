"""From a trained network to the contents of its model file."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from qtl.backends.batched import of_columns
from qtl.errors import QtlError, require
from qtl.graph.factoring import factored
from qtl.graph.ops import Op
from qtl.graph.program import Program
from qtl.graph.values import Value, constant, new
from qtl.nn.network import Network
from qtl.nn.stack import Stack
from qtl.nn.words import WordTable
from qtl.runtime.bits import pack, shared_pattern, to_terms
from qtl.runtime.contents import Contents, Header, Tensors, joined_words
from qtl.training.tasks import Task


def round_head(network: Network) -> None:
    """To 16 bits, as the file keeps the head's floats."""
    floats = {name: stack.weight for name, stack in network.stacks.items() if stack.bits == 32}
    for name, parameter in (floats | network.vectors).items():
        parameter.detach().copy_(torch.from_numpy(_floats(name, parameter)))


@torch.no_grad()
def export(network: Network, task: Task, table: Tensors, threshold: float | None) -> Contents:
    data, (program, vectors) = task.data, for_scoring(network.eval())
    tensors = {name: _floats(name, vector) for name, vector in vectors.items()}
    for name, stack in network.stacks.items():
        tensors |= {f"{name}.{part}": tensor for part, tensor in _stack(name, stack).items()}
    groups = {n: s.group for n, s in network.stacks.items() if s.group < s.weight.shape[-1]}
    header = Header(
        program, groups, data.vocabulary.kind, data.trees_origin, data.score_range,
        data.labels, threshold, task.two_values,
    )  # fmt: skip
    return Contents(header, tensors | table | {"vocabulary": joined_words(data.vocabulary.words)})


def for_scoring(network: Network) -> tuple[Program, dict[str, Tensor]]:
    """The program without dropout and penalty, and with any norm of the weights factored out."""
    program, vectors, places = network.program, network.vectors, dict[Any, str]()
    numbers = {
        name: of_columns(columns, network.stacks[name](), vectors)
        for name, columns in program.columns.items()
    }

    def normed(product: Op, gate: int) -> Value:
        (name, _, _, first, rows, steps), (x,) = product.arguments, product.inputs

        def project(y: Value) -> Value:
            return new(
                "gate", [new("project", [y], name, gate, 1, first, rows, steps * (y.op is x))], 0
            )

        def stored(op: Op) -> Value:
            key = places.setdefault((op, first, x.width), f"{name}.columns{len(places)}")
            vectors[key] = numbers[name][op][first : first + x.width].T
            return new("parameter", (), key, 0, x.width)

        return factored(program.columns[name][gate], Value(x), project, stored)

    def change(op: Op, inputs: list[Op]) -> Op | None:
        if op.name == "gate" and inputs[0].arguments[0] in program.columns:
            return normed(inputs[0], *op.arguments).op
        if op.name == "mul" and op.inputs[1].name == "mask":
            return inputs[0]
        return constant(1, op.width).op if op.name == "mask" else None

    outputs = {name: op for name, op in program.outputs.items() if name != "penalty"}
    ends = replace(program, outputs=outputs).rewritten(change)
    shapes = {name: (len(vector), vector.shape[1]) for name, vector in vectors.items()}
    return replace(program, **ends, vectors=shapes, columns={}), vectors


def table_tensors(words: WordTable) -> Tensors:
    """The word vectors: a scale for each row, times one pattern of levels."""
    if words.quant.bits == 32:
        return {"vectors.values": _array(words.floats())}
    codes, levels = map(_array, words.encoded())
    name, bits = type(words.quant).__name__, words.quant.bits
    if (shared := shared_pattern(levels)) is None:
        raise QtlError(
            f"the rows' levels under {name} differ by more than a scale, as words' cannot"
        )
    (scales, pattern), factors = shared, np.zeros(1 + bits, np.float32)
    terms, values = to_terms(pattern)
    require(
        len(terms) <= 1 + bits and terms[-1] & terms[-1] - 1 == 0,
        f"word vectors need even levels, and {name} has others",
    )
    factors[: len(terms)], scales[0] = values, 0
    return {
        "vectors.codes": pack(codes, bits),
        "vectors.factors": factors,
        "vectors.scales": scales.astype(np.float16),
        "vectors.mean": _array(words.mean).astype(np.float16),
    }


def _stack(name: str, stack: Stack) -> Tensors:
    encoded = stack.encoded(checked=True)
    if stack.bits == 32:
        return {"values": _floats(name, encoded.codes)}
    levels = _array(encoded.all_levels())
    levels = levels[:, :1] if (levels == levels[:, :1]).all() else levels
    if shared := shared_pattern(levels):
        scales, (terms, factors) = shared[0][None], to_terms(shared[1])
    else:
        terms, scales = to_terms(levels)
        factors = np.ones(len(terms), np.float32)
    codes = pack(_array(encoded.codes).astype(np.uint8), stack.bits)
    return {"codes": codes, "terms": terms, "factors": factors, "scales": scales}


def _floats(name: str, tensor: Tensor) -> NDArray[Any]:
    return _array(tensor.clamp(-65504, 65504).half() if name.startswith("head.") else tensor)


def _array(tensor: Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy()
