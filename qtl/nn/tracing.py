"""Calls the parts of a model once, and keeps what they did as a program."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass
from functools import partial
from inspect import isfunction
from typing import Any, NamedTuple, TypeVar

from torch import Tensor
from torch.nn import Module

from qtl.data.tree import Shape
from qtl.errors import require
from qtl.graph.ops import Kind, Op, in_order
from qtl.graph.program import Program, StackShape
from qtl.graph.values import Value, apply, as_value, constant, new
from qtl.nn.heads import Head
from qtl.nn.norms import NoNorm, Norm
from qtl.nn.parts import Cell, Children, Declared, Gates, Learned, Part
from qtl.nn.readouts import Readout

AnyPart = TypeVar("AnyPart", bound=Part)


@dataclass(frozen=True)
class Activations:
    """With `bits`, the input of every product is rounded, with one scale a vector."""

    bits: int | None = None

    def __post_init__(self) -> None:
        require(
            self.bits in (*range(2, 9), None),
            f"activations.bits is 2 to 8 or null, not {self.bits}",
        )

    @property
    def steps(self) -> int:
        """From zero to the largest unit, or 0 for floats."""
        return 0 if self.bits is None else int(2 ** (self.bits - 1)) - 1

    def rounded(self, x: Value) -> Value:
        step = apply("largest", abs(x)) / self.steps + 1e-12
        return apply("round", x / step) * step


class Traced(NamedTuple):
    program: Program
    declared: dict[str, Gates | Declared]  # in the order in which they draw their starting values


def trace(
    cell: Cell, norm: Norm, readout: Readout, head: Head, activations: Activations, inputs: int
) -> Traced:
    for part, base in (cell, Cell), (norm, Norm), (readout, Readout):
        _require_all_called(part, base)
    for name, each in _attributes(norm).items():
        require(
            not isinstance(each, Gates | Declared),
            f"{type(norm).__name__}.{name}: a norm learns only the gain and shift that it is given",
        )
    tracer = _Tracer(head.inputs, activations)
    cell, readout = tracer.bound(cell, "cell", norm), tracer.bound(readout, "readout", NoNorm())
    head, written = tracer.bound(head, "head", NoNorm()), [*tracer.declared]

    word = new("word", (), inputs)
    leaf, inner = _nodes(cell, readout.word(word), tracer)
    if readout.sums_words:
        require(
            inputs == tracer.hidden,
            f"this readout adds the tree's state to the word vectors, so model.hidden must be "
            f"their width, {inputs}, or null. It is {tracer.hidden}",
        )
        below = partial(tracer.state, number=len(leaf))
        sides = below(Kind.LEFT) + below(Kind.RIGHT)
        leaf.append(word)
        inner.append(
            sides if cell.shape == Shape.BINARY else word + new("sum", [below(Kind.CHILD)])
        )
    h, words = (tracer.state(Kind.SENTENCE, number) for number in (0, len(leaf) - 1))
    z, penalty = readout.forward(h, words), readout.loss(h)
    sides_of_example = (new(side, [z]) for side in ("first", "second")[: head.sentences])
    logits = head.forward(new("mask", (), z.width), *sides_of_example)
    outputs = {"sentence": z, "logits": logits, **head.answers(logits)}
    outputs |= {} if penalty.is_zero else {"penalty": penalty}

    ends = [*leaf, *inner, *outputs.values()]
    used = _parameters([*(value.op for value in ends), *sum(tracer.columns.values(), ())])
    for name in written:
        require(name in used, f"{name} is declared, but no result depends on it")
    declared = {name: each for name, each in tracer.declared.items() if name in used}
    vectors = {
        n: (d.count, d.width or tracer.hidden)
        for n, d in declared.items()
        if isinstance(d, Declared)
    }
    program = Program(
        Shape(cell.shape),
        head.sentences,
        inputs,
        tracer.hidden,
        tuple(value.op for value in leaf),
        tuple(value.op for value in inner),
        {name: value.op for name, value in outputs.items()},
        {name: tracer.stacks[name] for name in declared if name in tracer.stacks},
        vectors,
        tracer.columns,
    )
    return Traced(program, declared)


def _nodes(cell: Cell, x: Value, tracer: "_Tracer") -> tuple[list[Value], list[Value]]:
    """The states of a leaf, and those of a node with children."""
    name, states = type(cell).__name__, cell.states
    require(isinstance(states, tuple), f'{name}.states is a tuple of names, such as ("h", "c")')

    def children(kind: Kind) -> Children:
        return Children({state: tracer.state(kind, n) for n, state in enumerate(states)})

    def checked(returned: Any) -> list[Value]:
        values = [*map(as_value, returned if isinstance(returned, tuple | list) else [returned])]
        require(len(values) == len(states), f"{name} returns {len(values)} values for {states}")
        return values

    if cell.shape == Shape.BINARY:
        require(type(cell).leaf is not Cell.leaf, f"{name} reads binary trees, so it needs leaf(x)")
        inner = cell.forward(children(Kind.LEFT), children(Kind.RIGHT))
    else:
        inner = cell.forward(x, children(Kind.CHILD))
    vars(cell)["_no_children"] = Children(dict.fromkeys(states, constant(0, tracer.hidden)), True)
    return checked(cell.leaf(x)), checked(inner)


class _Tracer:
    """Puts values and functions in the place of a part's declarations."""

    def __init__(self, hidden: int, activations: Activations) -> None:
        self.hidden, self.activations = hidden, activations
        self.declared: dict[str, Gates | Declared] = {}
        self.stacks: dict[str, StackShape] = {}
        self.columns: dict[str, tuple[Op, ...]] = {}

    def state(self, kind: Kind, number: int) -> Value:
        return new("state", (), int(kind), number, self.hidden)

    def bound(self, part: AnyPart, owner: str, norm: Norm) -> AnyPart:
        part = copy(part)
        for name, each in _attributes(part).items():
            if isinstance(each, Gates):
                self.declared[f"{owner}.{name}"] = each
                vars(part)[name] = partial(self._products, f"{owner}.{name}", each, norm)
            elif isinstance(each, Declared):
                vars(part)[name] = _one_or_all(self._vectors(f"{owner}.{name}", each))
            require(
                not isinstance(each, Tensor | Module),
                f"{type(part).__name__}.{name} would not be trained: declare Gates or Learned",
            )
        return part

    def _vectors(self, name: str, declared: Declared) -> list[Value]:
        self.declared[name], width = declared, declared.width or self.hidden
        return [new("parameter", (), name, row, width) for row in range(declared.count)]

    def _products(self, name: str, stack: Gates, norm: Norm, *inputs: Value) -> Any:
        gates, rows, steps = stack.gates, stack.rows or self.hidden, self.activations.steps
        products, first = [constant(0, rows)] * gates, 0
        for x in map(as_value, inputs):
            if not x.is_zero:
                x = self.activations.rounded(x) if steps else x
                part = new("project", [x], name, 0, gates, first, rows, steps)
                products = [z + new("gate", [part], gate) for gate, z in enumerate(products)]
            first += x.width
        columns = self.stacks.setdefault(name, StackShape(gates, rows, first)).columns
        require(columns == first, f"{name} reads {columns} units in one place, {first} in another")

        gains = self._vectors(f"{name}.gain", Learned(gates, rows, getattr(norm, "gain", 1.0)))
        shifts = self._vectors(f"{name}.shift", Learned(gates, rows))
        if not norm.of_weights:
            return _one_or_all([*map(as_value, map(norm.forward, products, gains, shifts))])
        bare = (new("column", (), name, gate, rows) for gate in range(gates))
        self.columns[name] = tuple(as_value(z).op for z in map(norm.forward, bare, gains, shifts))
        return _one_or_all(products)


def _attributes(part: Part) -> dict[str, Any]:
    """In the order in which they were declared."""
    holders = *reversed(type(part).__mro__), part
    return {name: each for holder in holders for name, each in vars(holder).items()}


def _one_or_all(values: list[Value]) -> Value | list[Value]:
    return values[0] if len(values) == 1 else values


def _parameters(results: Iterable[Op]) -> set[str]:
    return {op.arguments[0] for op in in_order(results) if op.name in ("parameter", "project")}


def _require_all_called(part: object, base: type) -> None:
    """A method that is neither the base's nor named by another would be ignored."""
    own = [cls for cls in type(part).__mro__ if cls not in base.__mro__]
    methods = [(name, f) for cls in own for name, f in vars(cls).items() if isfunction(f)]
    codes, named = [function.__code__ for _, function in methods], set[str]()
    for code in codes:
        named.update(code.co_names)
        codes += (each for each in code.co_consts if hasattr(each, "co_names"))
    hooks = [name for name, each in vars(base).items() if isfunction(each) and name[0] != "_"]
    for name, _ in methods:
        require(
            name in (*hooks, *named) or (name.startswith("__") and name != "__call__"),
            f"nothing calls {type(part).__name__}.{name}. qtl calls {' and '.join(hooks)}",
        )
