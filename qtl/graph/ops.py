"""The closed set of operations, and what each value belongs to."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import Any
from weakref import WeakValueDictionary

from qtl.errors import QtlError, require

MAX_WIDTH = 16_384


class Kind(IntEnum):
    """What a value belongs to. A batch has a row of the value for each such thing."""

    CONSTANT = 0
    WORD = 1  # a distinct word
    LEAF = 2
    INNER = 3  # a node with children
    EDGE = 4  # a node and one of its children
    CHILD = 5  # a node that is a child, however many nodes it is the child of
    LEFT = 6  # a node that is a first child
    RIGHT = 7  # a node that is a last child
    NODE = 8  # leaves, then inner nodes: the rows of the states
    SENTENCE = 9
    EXAMPLE = 10  # one sentence or two
    COLUMN = 11  # of a matrix, for a norm of the weights


class Link(IntEnum):
    """From the rows of one kind to those of another."""

    WORD = 0  # a node's word
    PARENT = 1  # an edge's node
    CHILD = 2  # an edge's child
    LEFT = 3  # a node's first child
    RIGHT = 4
    CHILD_NODE = 5  # the node that a child is
    LEFT_NODE = 6
    RIGHT_NODE = 7
    ROOT = 8  # a sentence's node
    FIRST = 9  # an example's first sentence
    SECOND = 10


Route = tuple[Link, ...]

ROUTES: dict[tuple[Kind, Kind], Route] = {
    (Kind.LEAF, Kind.WORD): (Link.WORD,),
    (Kind.INNER, Kind.WORD): (Link.WORD,),
    (Kind.INNER, Kind.LEFT): (Link.LEFT,),
    (Kind.INNER, Kind.RIGHT): (Link.RIGHT,),
    (Kind.EDGE, Kind.INNER): (Link.PARENT,),
    (Kind.EDGE, Kind.WORD): (Link.PARENT, Link.WORD),
    (Kind.EDGE, Kind.CHILD): (Link.CHILD,),
}
TO_NODE = {
    Kind.CHILD: Link.CHILD_NODE,
    Kind.LEFT: Link.LEFT_NODE,
    Kind.RIGHT: Link.RIGHT_NODE,
    Kind.SENTENCE: Link.ROOT,
}
TO_SENTENCE = {"first": Link.FIRST, "second": Link.SECOND}

# The element-wise operations. From the gradient d of the result y, that of each input.
DERIVATIVES: dict[str, Callable[..., tuple[Any, ...]]] = {
    "add": lambda d, y, a, b: (d, d),
    "sub": lambda d, y, a, b: (d, -d),
    "mul": lambda d, y, a, b: (d * b, d * a),
    "div": lambda d, y, a, b: (d / b, -d * y / b),
    "sigmoid": lambda d, y, a: (d * y * (1 - y),),
    "tanh": lambda d, y, a: (d * (1 - y * y),),
    "relu": lambda d, y, a: (d * (a > 0),),
    "abs": lambda d, y, a: (d * ((a > 0) - (a < 0)),),
    "exp": lambda d, y, a: (d * y,),
    "sqrt": lambda d, y, a: (d * (0.5 / y),),
    "round": lambda d, y, a: (d,),  # straight-through
}
REDUCTIONS = "mean", "largest"  # over a vector's units. No gradient passes `largest`


@dataclass(frozen=True, eq=False, repr=False)
class Op:
    """One operation. Equal ones are the same object, so nothing is computed twice."""

    name: str
    inputs: tuple["Op", ...]
    arguments: tuple[Any, ...]
    kind: Kind
    width: int  # 1 stands for the same number in every unit

    def __reduce__(self) -> tuple[Any, ...]:
        return make, (self.name, self.inputs, *self.arguments)


_made = WeakValueDictionary[tuple[Any, ...], Op]()


def make(name: str, inputs: Iterable[Op], *arguments: Any) -> Op:
    """The operation, if it is in the set and makes sense. `docs/format.md` lists the arguments."""
    inputs = tuple(inputs)
    require(name == "gate" or all(op.name != "project" for op in inputs), "a gate must be chosen")
    kind, width = _typed(name, inputs, arguments)
    require(0 < width <= MAX_WIDTH, f"a vector has from 1 to {MAX_WIDTH:,} units, not {width:,}")
    return _made.setdefault((name, inputs, arguments), Op(name, inputs, arguments, kind, width))


def _typed(name: str, inputs: tuple[Op, ...], arguments: tuple[Any, ...]) -> tuple[Kind, int]:
    match name, inputs, arguments:
        case _ if any(isinstance(each, int) and each < 0 for each in arguments):
            pass
        case "constant", (), (float(value), int(width)) if math.isfinite(value):
            return Kind.CONSTANT, width
        case ("ramp", (), (int(width),)) | ("parameter", (), (str(), int(), int(width))):
            return Kind.CONSTANT, width
        case "word", (), (int(width),):
            return Kind.WORD, width
        case "state", (), (int(kind), int(), int(width)) if kind in TO_NODE:
            return Kind(kind), width
        case "mask", (), (int(width),):
            return Kind.EXAMPLE, width
        case "column", (), (str(), int(), int(width)):
            return Kind.COLUMN, width
        case "project", (x,), (str(), int(), int(gates), int(), int(rows), int()) if gates:
            return x.kind, rows
        case "gate", (z,), (int(gate),) if z.name == "project" and gate < z.arguments[2]:
            return z.kind, z.width
        case "sum", (x,), () if reaches(Kind.EDGE, x.kind):
            return Kind.INNER, x.width
        case _, (x,), () if name in TO_SENTENCE and reaches(Kind.SENTENCE, x.kind):
            return Kind.EXAMPLE, x.width
        case _, (x,), () if name in REDUCTIONS:
            return x.kind, 1
        case _, _, () if (
            name in DERIVATIVES and len(inputs) == DERIVATIVES[name].__code__.co_argcount - 2
        ):
            return _common_kind(inputs), common_width(inputs)
    raise QtlError(f"{name!r:.40} of {len(inputs)} values and {arguments!r:.80} is no operation")


def span(product: Op) -> tuple[slice, slice, slice]:
    """The gates, rows and columns of its stack that a `project` reads."""
    _, gate, gates, column, rows, _ = product.arguments
    return slice(gate, gate + gates), slice(rows), slice(column, column + product.inputs[0].width)


def reaches(kind: Kind, other: Kind) -> bool:
    """Whether each row of one kind has one row of the other."""
    return other in (kind, Kind.CONSTANT) or (kind, other) in ROUTES


def route(kind: Kind, other: Kind) -> Route:
    return ROUTES.get((kind, other), ())


def _common_kind(ops: tuple[Op, ...]) -> Kind:
    for kind in (*(op.kind for op in ops), Kind.INNER, Kind.EDGE):
        if all(reaches(kind, op.kind) for op in ops):
            return kind
    raise QtlError(f"values of {' and '.join(op.kind.name.lower() for op in ops)} cannot meet")


def common_width(ops: Iterable[Op]) -> int:
    widths = sorted({op.width for op in ops} - {1}) or [1]
    require(len(widths) == 1, f"vectors of {widths[0]} and of {widths[-1]} units cannot meet")
    return widths[0]


def in_order(results: Iterable[Op]) -> list[Op]:
    """These operations and all that they need, each after its inputs."""
    listed: dict[Op, None] = {}
    waiting = [*results][::-1]
    while waiting:
        if missing := [op for op in waiting[-1].inputs if op not in listed]:
            waiting += reversed(missing)
        else:
            listed[waiting.pop()] = None
    return list(listed)
