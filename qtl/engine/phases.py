"""From operations to phases: products, and between them loops that fuse all else.

Only what crosses from one phase to another is kept in a buffer. A loop computes the rest anew.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from qtl.errors import require
from qtl.graph.ops import REDUCTIONS, TO_NODE, TO_SENTENCE, Kind, Op, Route, in_order, route
from qtl.graph.program import Program

MAX_FUSED = 20_000  # operations in all loops together


@dataclass(eq=False)
class Buffer:
    """[rows of a kind, gates, width]"""

    kind: Kind
    gates: int
    width: int
    learns: bool = False  # whether it needs a gradient


class Slot(NamedTuple):
    buffer: Buffer
    gate: int


class Use(NamedTuple):
    """An operation, at the row to which a route leads from a loop's own row."""

    op: Op
    route: Route

    def inputs(self) -> list["Use"]:
        if self.op.name in TO_SENTENCE:
            return [use(self.op.inputs[0], (*self.route, TO_SENTENCE[self.op.name]))]
        return [use(op, self.route + route(self.op.kind, op.kind)) for op in self.op.inputs]


def use(op: Op, path: Route) -> Use:
    return Use(op, () if op.kind is Kind.CONSTANT else path)


class Write(NamedTuple):
    value: Use
    slot: Slot
    how: str  # "store", "sum" into the edge's node, or one of the REDUCTIONS


@dataclass(eq=False)
class Loop:
    kind: Kind
    width: int
    writes: list[Write] = field(default_factory=list)
    body: list[Use] = field(default_factory=list)  # each after its inputs
    reads: dict[Use, tuple[Slot, Route]] = field(default_factory=dict)


class Product(NamedTuple):
    op: Op
    x: Slot
    out: Buffer

    @property
    def kind(self) -> Kind:
        return self.op.kind

    @property
    def stack(self) -> str:
        return str(self.op.arguments[0])

    @property
    def columns(self) -> tuple[int, int]:
        return self.op.arguments[3], self.op.arguments[3] + self.x.buffer.width


class Phases:
    """All that the results need, in order. A result is gates side by side, for rows of a kind.

    `named` has the buffers of the results, the parameters, "word", "mask" and "column".
    """

    def __init__(
        self,
        program: Program,
        results: Mapping[str, list[tuple[Kind, tuple[Op, ...]]]],
        learned: str = "",  # "word" or "column", if it needs a gradient
    ) -> None:
        self.program, self._learned = program, learned
        place = {op: number for number, op in enumerate(program.ops())}
        ends = [(name, [place[op] for _, ops in results[name] for op in ops]) for name in results]
        self.description = f"{program.to_json()} {ends} {learned}"  # decides all that follows
        self.named: dict[str, Buffer] = {}
        self._slots: dict[Op, Slot] = {}
        self._timed = defaultdict[int, dict[object, Loop | Product]](dict)
        for name, parts in results.items():
            kind, ops = parts[0]
            width = program.hidden if name == "states" else ops[0].width
            self.named[name] = Buffer(
                Kind.NODE if name == "states" else kind, len(ops), width, True
            )

        self._ready: dict[Op, int] = {}  # the first phase in which a loop can have it
        self._learns: dict[Op, bool] = {}
        for op in in_order(op for parts in results.values() for _, ops in parts for op in ops):
            self._place(op)
        for name, parts in results.items():
            for kind, ops in parts:
                time, buffer = max(self._ready[op] for op in ops), self.named[name]
                for gate, op in enumerate(ops):
                    self._write(time, kind, buffer.width, op, Slot(buffer, gate), "store")

        self.phases = [each for time in sorted(self._timed) for each in self._timed[time].values()]
        self.loops = [phase for phase in self.phases if isinstance(phase, Loop)]
        self.products = [phase for phase in self.phases if isinstance(phase, Product)]
        fused = 0
        for loop in self.loops:
            fused += self._fuse(loop)
            require(fused <= MAX_FUSED, f"its loops have over {MAX_FUSED:,} operations")
        kept = (write.slot.buffer for loop in self.loops for write in loop.writes)
        self.buffers = [
            *dict.fromkeys([*self.named.values(), *kept, *(p.out for p in self.products)])
        ]

    def _place(self, op: Op) -> None:
        time = max((self._ready[each] for each in op.inputs), default=0)
        learns = op.name in ("parameter", "project", "state", self._learned)
        learns |= op.name != "largest" and any(self._learns[each] for each in op.inputs)
        match op.name, op.arguments:
            case "word" | "mask", _:
                self._slots[op] = self._given(op.name, op, 1, 0, learns)
            case "parameter", (name, row, _):
                self._slots[op] = self._given(name, op, self.program.vectors[name][0], row, True)
            case "column", (name, gate, _):
                self._slots[op] = self._given(
                    "column", op, self.program.stacks[name][0], gate, learns
                )
            case "state", (_, number, _):
                self._slots[op] = Slot(self.named["states"], number)
            case "project", (_, _, gates, *_):
                out = Buffer(op.kind, gates, op.width, True)
                self._timed[time + 1][op] = Product(op, self._kept(op.inputs[0]), out)
                self._slots[op], time = Slot(out, 0), time + 2
            case "gate", (gate,):
                self._slots[op] = Slot(self._slots[op.inputs[0]].buffer, gate)
            case _ if op.name in ("sum", *REDUCTIONS):
                self._slots[op], (x,) = Slot(Buffer(op.kind, 1, op.width, learns), 0), op.inputs
                kind = Kind.EDGE if op.name == "sum" else x.kind
                self._write(time, kind, x.width, x, self._slots[op], op.name)
                time += 1
        self._ready[op], self._learns[op] = time, learns

    def _given(self, name: str, op: Op, gates: int, gate: int, learns: bool) -> Slot:
        return Slot(self.named.setdefault(name, Buffer(op.kind, gates, op.width, learns)), gate)

    def _kept(self, op: Op) -> Slot:
        """Where a product finds its input, row by row."""
        if op in self._slots and op.name != "state":
            return self._slots[op]
        slot = Slot(Buffer(op.kind, 1, op.width, self._learns[op]), 0)
        self._write(self._ready[op], op.kind, op.width, op, slot, "store")
        return slot

    def _write(self, time: int, kind: Kind, width: int, op: Op, slot: Slot, how: str) -> None:
        loop = self._timed[time].setdefault((kind, width), Loop(kind, width))
        assert isinstance(loop, Loop)
        loop.writes.append(Write(use(op, route(kind, op.kind)), slot, how))

    def _fuse(self, loop: Loop) -> int:
        found, waiting = set[Use](), [write.value for write in loop.writes]
        while waiting:
            if (value := waiting.pop()) not in found:
                found.add(value)
                waiting += [] if value.op in self._slots else value.inputs()
        order = {op: place for place, op in enumerate(self._ready)}
        loop.body = sorted(found, key=lambda value: (order[value.op], value.route))
        for value in loop.body:
            if slot := self._slots.get(value.op):
                to_node = (TO_NODE[value.op.kind],) if value.op.name == "state" else ()
                loop.reads[value] = slot, value.route + to_node
        return len(found)

    def sole_readers(self) -> dict[Buffer, Loop | Product]:
        """Buffers that one phase alone reads, each number once. Their gradient needs no adding."""
        readers = defaultdict[Buffer, list[tuple[Loop | Product, bool]]](list)
        for product in self.products:
            readers[product.x.buffer].append((product, True))
        for loop in self.loops:
            for (buffer, _), path in loop.reads.values():
                readers[buffer].append((loop, not path and buffer.kind is loop.kind))
        return {
            buffer: each[0][0]
            for buffer, each in readers.items()
            if each == [(each[0][0], True)] * buffer.gates and buffer not in self.named.values()
        }


def results_of(
    program: Program, names: tuple[str, ...]
) -> dict[str, list[tuple[Kind, tuple[Op, ...]]]]:
    """The nodes' states, and these of the program's outputs."""
    states = [(Kind.LEAF, program.leaf), (Kind.INNER, program.inner)]
    outputs = {name: program.outputs[name] for name in names if name != "states"}
    return {"states": states} | {name: [(op.kind, (op,))] for name, op in outputs.items()}
