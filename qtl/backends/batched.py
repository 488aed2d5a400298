"""A program in plain torch, a height at a time: the reference, and what a GPU runs."""

from collections.abc import Callable, Iterable, Mapping

import torch
from torch import Tensor

from qtl.backends.encoded import Inputs
from qtl.engine.schedule import Schedule
from qtl.graph.ops import TO_NODE, TO_SENTENCE, Kind, Link, Op, Route, in_order, route, span
from qtl.graph.program import Ops, Program

Vectors = Mapping[str, Tensor]

_FUNCTIONS: dict[str, Callable[..., Tensor]] = {  # the others are torch's of the same name
    "round": lambda x: x.round().detach() + (x - x.detach()),
    "mean": lambda x: x.mean(-1, keepdim=True),
    "largest": lambda x: x.detach().amax(-1, keepdim=True),
}
_LASTING = Kind.CHILD, Kind.LEFT, Kind.RIGHT  # a later height may read their rows again


def batched(
    program: Program, trees: Schedule, inputs: Inputs, outputs: tuple[str, ...]
) -> dict[str, Tensor]:
    walk = _Walk(program, trees, inputs)
    wanted = {name: program.outputs[name] for name in outputs if name != "states"}
    ops = in_order([*program.leaf, *program.inner, *wanted.values()])
    for level in range(trees.levels - 1):
        walk.compute(ops, level)
        walk.keep(*((Kind.INNER, program.inner) if level else (Kind.LEAF, program.leaf)))
    walk.compute(ops, trees.levels - 1)
    return {name: walk.values[wanted[name]] if name in wanted else walk.states for name in outputs}


def of_columns(ops: Iterable[Op], weights: Tensor, vectors: Vectors) -> dict[Op, Tensor]:
    """Functions of each column of a stack's weights, [columns, width]."""
    values: dict[Op, Tensor] = {}
    for op in in_order(ops):
        if op.name == "column":
            values[op] = weights[op.arguments[1]].T
        else:
            values[op] = _local(op, [values[each] for each in op.inputs], vectors, weights)
    return values


def _normed(ops: Ops, weights: Tensor, vectors: Vectors) -> Tensor:
    values = of_columns(ops, weights, vectors)
    return torch.stack([values[op].T.expand(weights.shape[1:]) for op in ops]) if ops else weights


def _local(op: Op, inputs: list[Tensor], vectors: Vectors, like: Tensor) -> Tensor:
    """An operation that needs nothing of the trees."""
    match op.name, op.arguments:
        case "constant", (number, width):
            return like.new_full((1, width), number)
        case "ramp", (width,):
            return torch.linspace(0, 1, width, dtype=like.dtype, device=like.device)[None]
        case "parameter", (name, row, _):
            return vectors[name][row, None]
        case "gate", (gate,):
            return inputs[0].narrow(-1, gate * op.width, op.width)
    return (_FUNCTIONS.get(op.name) or getattr(torch, op.name))(*inputs)


class _Walk:
    """Bounds are read from the host's copy, so nothing waits for a device."""

    def __init__(self, program: Program, trees: Schedule, inputs: Inputs) -> None:
        self.inputs, self.bounds, self.level = inputs, trees.bounds[: trees.levels + 1].tolist(), 0
        self.links = torch.from_numpy(trees.links).to(inputs.words.device, torch.long)
        nodes = trees.rows(Kind.NODE).stop
        self.states = inputs.words.new_zeros(nodes, len(program.leaf), program.hidden)
        self.matrices = {
            name: _normed(program.columns.get(name, ()), stack.weights(), inputs.vectors)
            for name, stack in inputs.stacks.items()
        }
        self.values: dict[Op, Tensor] = {}  # the latest rows
        self.lasting: dict[Op, Tensor] = {}  # all rows so far

    def compute(self, ops: list[Op], level: int) -> None:
        self.level = level
        for op in ops:
            if (rows := self._rows(op.kind)).start < rows.stop:
                self.values[op] = value = self._value(op, rows)
                if op.kind in _LASTING:
                    self.lasting[op] = torch.cat([self.lasting.get(op, value[:0]), value])

    def keep(self, kind: Kind, states: Ops) -> None:
        for number, op in enumerate(states):
            self.states[self._rows(kind), number] = self._take(op, kind)

    def _value(self, op: Op, rows: slice) -> Tensor:
        match op.name, op.arguments:
            case "word", _:
                return self.inputs.words
            case "mask", _:
                return self.inputs.mask
            case "state", (_, number, _):
                return self.states[self.links[TO_NODE[op.kind], rows], number]
            case "project", (name, *_):
                return self.values[op.inputs[0]] @ self.matrices[name][span(op)].flatten(0, 1).T
            case "sum", _:
                each = self._take(op.inputs[0], Kind.EDGE)
                parents = self.links[Link.PARENT, self._rows(Kind.EDGE)] - rows.start
                return each.new_zeros(rows.stop - rows.start, op.width).index_add(0, parents, each)
            case name, _ if name in TO_SENTENCE:
                return self._take(op.inputs[0], op.kind, (TO_SENTENCE[name],))
        inputs = [self._take(each, op.kind) for each in op.inputs]
        return _local(op, inputs, self.inputs.vectors, self.inputs.words)

    def _take(self, op: Op, kind: Kind, path: Route = ()) -> Tensor:
        """Its value for each of this level's rows of a kind."""
        rows, path = self._rows(kind), path or route(kind, op.kind)
        if not path or op.kind is Kind.CONSTANT:
            return self.values[op].expand(rows.stop - rows.start, -1)
        index = self.links[path[0], rows]
        for link in path[1:]:
            index = self.links[link][index]
        if op.kind is Kind.INNER:
            index = index - self._rows(op.kind).start
        return self.lasting.get(op, self.values[op])[index]

    def _rows(self, kind: Kind) -> slice:
        return slice(self.bounds[self.level][kind], self.bounds[self.level + 1][kind])
