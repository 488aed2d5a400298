"""A whole model as operations, and as the data that a file keeps of them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

from qtl.data.tree import Shape
from qtl.errors import require
from qtl.graph.ops import MAX_WIDTH, Kind, Op, in_order, make, reaches

MAX_OPS = 2000
MAX_UNITS = 2**22  # of all values together

Ops = tuple[Op, ...]


class StackShape(NamedTuple):
    gates: int
    rows: int
    columns: int


@dataclass(frozen=True, eq=False)
class Program:
    """A program that exists is safe to compile: it reads only what it declares."""

    shape: Shape
    sentences: int  # of an example
    inputs: int  # units of a word's vector
    hidden: int  # units of each state
    leaf: Ops  # a leaf's states, h first
    inner: Ops  # those of a node with children
    outputs: dict[str, Op]  # for each sentence or example
    stacks: dict[str, StackShape]
    vectors: dict[str, tuple[int, int]]  # the parameters' rows and width
    columns: dict[str, Ops] = field(default_factory=dict)  # each gate's column, under a norm

    def __post_init__(self) -> None:
        ops = self.ops()
        require(len(ops) <= MAX_OPS, f"{len(ops):,} operations are over the limit of {MAX_OPS:,}")
        units = sum(op.width * (op.arguments[2] if op.name == "project" else 1) for op in ops)
        require(units <= MAX_UNITS, f"values of {units:,} units are over the limit, {MAX_UNITS:,}")
        shapes = [*self.stacks.values(), *self.vectors.values(), (self.inputs, self.hidden)]
        for size in (size for shape in shapes for size in shape):
            require(type(size) is int and 0 < size <= MAX_WIDTH, f"a size is {size!r:.20}")
        require(type(self.sentences) is int and self.sentences in (1, 2), "sentences is not 1 or 2")
        require(0 < len(self.leaf) == len(self.inner) <= 64, "leaves and other nodes differ")
        for kind, states in (Kind.LEAF, self.leaf), (Kind.INNER, self.inner):
            for op in states:
                require(reaches(kind, op.kind), "a state has a value for each child: sum them")
                require(
                    op.width in (1, self.hidden) and op.name != "project",
                    f"a state has {op.width} units, and model.hidden is {self.hidden}",
                )
        for op in ops:
            require(self._declares(op), f"{op.name} {op.arguments!r:.80} is out of bounds")

    def ops(self) -> list[Op]:
        columns = (op for gates in self.columns.values() for op in gates)
        return in_order([*self.leaf, *self.inner, *self.outputs.values(), *columns])

    def rewritten(self, change: Callable[[Op, list[Op]], Op | None]) -> dict[str, Any]:
        """New `leaf`, `inner` and `outputs`.

        `change` gets each operation and its new inputs, and may give another in its place.
        """
        new: dict[Op, Op] = {}
        for op in in_order([*self.leaf, *self.inner, *self.outputs.values()]):
            inputs = [new[each] for each in op.inputs]
            new[op] = change(op, inputs) or make(op.name, inputs, *op.arguments)
        leaf, inner = (tuple(new[op] for op in states) for states in (self.leaf, self.inner))
        outputs = {name: new[op] for name, op in self.outputs.items()}
        return {"leaf": leaf, "inner": inner, "outputs": outputs}

    def to_json(self) -> dict[str, Any]:
        place = {op: number for number, op in enumerate(self.ops())}
        return vars(self) | {
            "ops": [[op.name, [place[each] for each in op.inputs], *op.arguments] for op in place],
            "leaf": [place[op] for op in self.leaf],
            "inner": [place[op] for op in self.inner],
            "outputs": {name: place[op] for name, op in self.outputs.items()},
            "columns": {name: [place[op] for op in ops] for name, ops in self.columns.items()},
        }

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        listed, ops = fields.pop("ops"), dict[int, Op]()
        require(len(listed) <= MAX_OPS, f"it has more than {MAX_OPS:,} operations")
        for name, inputs, *arguments in listed:
            ops[len(ops)] = make(name, (ops[each] for each in inputs), *arguments)
        fields.update(
            shape=Shape(fields["shape"]),
            leaf=tuple(ops[each] for each in fields["leaf"]),
            inner=tuple(ops[each] for each in fields["inner"]),
            outputs={name: ops[each] for name, each in fields["outputs"].items()},
            stacks={name: StackShape(*shape) for name, shape in fields["stacks"].items()},
            vectors={name: (rows, width) for name, (rows, width) in fields["vectors"].items()},
            columns={name: tuple(ops[n] for n in each) for name, each in fields["columns"].items()},
        )
        return cls(**fields)

    def _declares(self, op: Op) -> bool:
        match op.name, op.arguments:
            case "word", _:
                return op.width == self.inputs
            case "state", (_, number, _):
                return number < len(self.leaf) and op.width == self.hidden
            case "second", _:
                return self.sentences == 2
            case "parameter", (name, row, _):
                rows, width = self.vectors.get(name, (0, 0))
                return row < rows and op.width == width
            case "column", (name, gate, _):
                return gate < len(self.columns.get(name, ())) and op.width == self.stacks[name].rows
            case "project", (name, first_gate, gates, first_column, _, _):
                stack = self.stacks.get(name, StackShape(0, 0, 0))
                fits = first_column + op.inputs[0].width <= stack.columns
                return fits and first_gate + gates <= stack.gates and op.width == stack.rows
        return True
