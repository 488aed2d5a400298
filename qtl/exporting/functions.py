"""From a program's operations to the statements of a C function, for one node or example.

Products, sums and reductions are stored. All between them is fused into loops over the units.
"""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from typing import NamedTuple

from qtl.exporting.arrays import number
from qtl.exporting.weights import Weights
from qtl.graph.ops import Kind, Op, in_order

_INFIX = {"add": ("+", 1), "sub": ("-", 1), "mul": ("*", 2), "div": ("/", 2)}  # and precedence
_ATOM = 3
_LONG = 50  # characters of an expression that gets a line of its own
_PER_CHILD = Kind.CHILD, Kind.EDGE
_SLOTS = {
    Kind.CHILD: ("child", "work->children[k]"),
    Kind.LEFT: ("left", "work->children[0]"),
    Kind.RIGHT: ("right", "work->children[work->child_count - 1]"),
    Kind.SENTENCE: ("root", "0"),
}


class Vector(NamedTuple):
    """Floats in memory."""

    array: str
    width: int
    offset: int = 0

    @property
    def unit(self) -> str:
        if self.width == 1:
            return f"{self.array}[{self.offset}]"
        return f"{self.array}[{self.offset} + i]" if self.offset else f"{self.array}[i]"

    @property
    def address(self) -> str:
        return f"{self.array} + {self.offset}" if self.offset else self.array


class Function:
    """Statements that compute the results, and put them in their places, from what is given."""

    def __init__(
        self, weights: Weights, results: Mapping[Vector, Op], given: Mapping[Op, Vector]
    ) -> None:
        self.lines: list[str] = []
        self.scratch = 0  # floats
        self._weights, self._known = weights, dict[Op, Vector | str](given)
        self._numbers, self._depth = count(1), 1

        ops = _needed(results.values(), given)
        self.operations = {op.name for op in ops}
        self._readers = defaultdict[Op, list[Op]](list)
        passes = dict.fromkeys(given, 0)  # over the children, before a value can be had
        for op in ops:
            passes[op] = max((passes[each] for each in op.inputs), default=0) + (op.name == "sum")
            for each in op.inputs:
                self._readers[each].append(op)
        for done in range(max(passes.values()) + 1):
            ready = [op for op in ops if passes[op] == done and op.kind not in _PER_CHILD]
            if sums := [op for op in ready if op.name == "sum"]:
                self._sum(sums)
            for op in ready:
                self._compute(op)
        self._store("=", results)

    def _compute(self, op: Op) -> None:
        match op.name, op.arguments:
            case "constant", (value, _):
                self._known[op] = number(value)
            case "ramp", (width,):
                self._known[op] = f"((float)i / {number(width - 1)})" if width > 1 else number(0)
            case "word", _:
                self._known[op] = Vector("work->word", op.width)
            case "parameter", (name, row, _):
                self._known[op] = Vector(self._weights.vector(name), op.width, row * op.width)
            case "state", (_, state, _):
                owner, slot = _SLOTS[op.kind]
                name = f"{owner}_state{state}" if state else f"{owner}_h"
                self._say(f"const float *{name} = work->states[{slot}][{state}];")
                self._known[op] = Vector(name, op.width)
            case "project", (name, first_gate, _, first_column, _, _):
                self._project(op, name, first_gate, first_column)
            case "mean", _:
                total = self._reduce(op, "0.0f", "{0} += {1};")
                self._say(f"{total} /= {number(op.inputs[0].width)};")
            case "largest", _:
                self._reduce(op, "-FLT_MAX", "{0} = larger({0}, {1});")
            case _ if op not in self._known and op.width == 1 and self._is_shared(op):
                value = self._expressions([op])[op]
                self._known[op] = value if value.isidentifier() else self._named("s", value)

    def _is_shared(self, op: Op) -> bool:
        """Whether more than one expression of single numbers reads this single number."""
        readers = self._readers[op]
        return len(readers) > 1 or any(reader.width > 1 for reader in readers)

    def _project(self, op: Op, stack: str, first_gate: int, first_column: int) -> None:
        """Only the gates that are read: a leaf has no use for a forget gate."""
        (x,), gates = op.inputs, {gate.arguments[0]: gate for gate in self._readers[op]}
        if not isinstance(vector := self._known.get(x), Vector):
            vector = self._vector("x", x.width)
            self._store("=", {vector: x})
            self._known[x] = vector
        matrix, low = self._weights.matrix(stack, first_column, x.width), min(gates)
        out = self._vector(self._weights.names[stack] + "_", (max(gates) + 1 - low) * op.width)
        self._say(
            matrix.product((first_gate + low) * op.width, out.width, vector.address, out.array)
        )
        for place, gate in gates.items():
            self._known[gate] = Vector(out.array, op.width, (place - low) * op.width)

    def _reduce(self, op: Op, start: str, step: str) -> str:
        (x,), name = op.inputs, f"{op.name}{next(self._numbers)}"
        self._say(f"float {name} = {start};")
        with self._loop(x.width):
            self._say(step.format(name, self._expressions([x])[x]))
        self._known[op] = name
        return name

    def _sum(self, sums: list[Op]) -> None:
        totals = {op: self._vector("sum", op.width) for op in sums}
        for total in totals.values():
            self._say(f"clear({total.array}, {total.width});")
        outside = dict(self._known)
        with self._block("for (int k = 0; k < work->child_count; k++)"):
            for op in _needed((op.inputs[0] for op in sums), self._known):
                self._compute(op)
            self._store("+=", {total: op.inputs[0] for op, total in totals.items()})
        self._known = outside | totals

    def _store(self, assign: str, values: Mapping[Vector, Op]) -> None:
        for width in sorted({place.width for place in values}):
            alike = {place: op for place, op in values.items() if place.width == width}
            with self._loop(width):
                texts = self._expressions([*alike.values()])
                for place, op in alike.items():
                    self._say(f"{place.unit} {assign} {texts[op]};")

    def _expressions(self, results: list[Op]) -> dict[Op, str]:
        """For unit i. What is long, or read twice, is named first."""
        ops = _needed(results, self._known)
        reads = Counter([*results, *(each for op in ops for each in op.inputs)])
        texts = {op: x.unit if isinstance(x, Vector) else x for op, x in self._known.items()}
        precedence = dict[Op, int]()

        def operand(op: Op, least: int) -> str:
            return texts[op] if precedence.get(op, _ATOM) >= least else f"({texts[op]})"

        for op in ops:
            if op.name in _INFIX:
                (sign, level), (a, b) = _INFIX[op.name], op.inputs
                text = f"{operand(a, level)} {sign} {operand(b, level + 1)}"
            else:
                text, level = f"{op.name}_of({texts[op.inputs[0]]})", _ATOM
            if reads[op] > 1 or (len(text) > _LONG and op not in results):
                text, level = self._named("t", text), _ATOM
            texts[op], precedence[op] = text, level
        return texts

    def _named(self, letter: str, value: str) -> str:
        name = f"{letter}{next(self._numbers)}"
        self._say(f"const float {name} = {value};")
        return name

    def _vector(self, stem: str, width: int) -> Vector:
        vector = Vector(f"{stem}{next(self._numbers)}", width)
        self._say(
            f"float *{vector.array} = {Vector('work->scratch', width, self.scratch).address};"
        )
        self.scratch += width
        return vector

    def _say(self, line: str) -> None:
        self.lines.append("    " * self._depth + line)

    @contextmanager
    def _loop(self, width: int) -> Iterator[None]:
        if width == 1:
            yield
        else:
            with self._block(f"for (int i = 0; i < {width}; i++)"):
                yield

    @contextmanager
    def _block(self, opening: str) -> Iterator[None]:
        self._say(f"{opening} {{")
        self._depth += 1
        yield
        self._depth -= 1
        self._say("}")


def _needed(results: Iterable[Op], known: Container[Op]) -> list[Op]:
    """What must be computed to have the results, each after its inputs."""
    results = [*results]
    ops, wanted = in_order(results), set(results)
    for op in reversed(ops):
        if op in wanted and op not in known:
            wanted.update(op.inputs)
    return [op for op in ops if op in wanted and op not in known]
