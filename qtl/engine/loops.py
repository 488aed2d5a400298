"""Prints each fused loop, and its gradient, as a function in LLVM.

Only numbers reach the code. Its arguments are the addresses of the links, of the buffers and of
their gradients. The lanes past a vector's width are written as zeros.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from llvmlite import binding, ir

from qtl.engine.compiled import compiled
from qtl.engine.lanes import FLOATS, INTS, Lanes
from qtl.engine.machine import BLOCK, I32, I64, LANES, STEP, Library, assemble, padded, target
from qtl.engine.phases import Buffer, Loop, Phases, Slot, Use
from qtl.graph.ops import DERIVATIVES, REDUCTIONS, TO_SENTENCE, Kind, Link, Route

_LOWEST = -3e38


def stride(buffer: Buffer) -> int:
    """Floats from one row to the next."""
    return padded(buffer.gates * padded(buffer.width), BLOCK)


def compile_loops(phases: Phases, gradients: bool) -> Library:
    """Loop n becomes the functions `forward{n}` and, with `gradients`, `backward{n}`."""
    return compiled(f"{phases.description} {gradients}", lambda: _object_code(phases, gradients))


def _object_code(phases: Phases, gradients: bool) -> bytes:
    printed = ir.Module()
    for number, loop in enumerate(phases.loops):
        _Printer(ir.Function(printed, STEP, f"forward{number}"), phases, loop).forward()
        if gradients:
            _Printer(ir.Function(printed, STEP, f"backward{number}"), phases, loop).backward()
    module, passes = binding.parse_assembly(str(printed)), binding.create_new_module_pass_manager()
    passes.add_sroa_pass()
    passes.run(module, binding.create_pass_builder(target(), binding.PipelineTuningOptions()))
    return assemble(module)


class _Printer:
    def __init__(self, function: Any, phases: Phases, loop: Loop) -> None:
        self.loop, self.phases, self.sole = loop, phases, phases.sole_readers()
        self.start, self.stop, self.table = function.args
        self.entry = ir.IRBuilder(function.append_basic_block())
        self.entry.position_before(self.entry.branch(body := function.append_basic_block()))
        self.builder = ir.IRBuilder(body)
        self.values: dict[Use, Lanes] = {}
        self.row = self.unit = I64(0)
        self._address, self._index = cache(self._load_address), cache(self._follow)

    def forward(self) -> None:
        with self._rows():
            writes = [(*write, self._written(write)) for write in self.loop.writes]
            sums = [self._variable(_LOWEST if how == "largest" else 0) for _, _, how, _ in writes]
            with self._units():
                for (value, _, how, row), sum_ in zip(writes, sums, strict=True):
                    if how == "largest":
                        old, new = self._load(sum_), self._masked(self.values[value], _LOWEST)
                        self.builder.store(old.where(">", new, old, new).value, sum_)
                    else:
                        target = sum_ if how == "mean" else self._at(row)
                        self._put(self.values[value], target, add=how != "store")
            for (_, _, how, row), sum_ in zip(writes, sums, strict=True):
                if how == "mean":
                    self.builder.store((self._load(sum_) / self.loop.width).total(), row)
                elif how == "largest":
                    self.builder.store(self._load(sum_).largest(), row)

    def backward(self) -> None:
        """Computes the loop's values again, then takes them in reverse."""
        with self._rows():
            reads = {value: at for value, at in self.loop.reads.items() if at[0].buffer.learns}
            rows = {value: self._row(*at, gradient=True) for value, at in reads.items()}
            sums = {value: self._variable(0) for value in reads if value.op.width == 1}
            writes = [w for w in self.loop.writes if w.slot.buffer.learns and w.how != "largest"]
            seeds = [self._written(write, gradient=True) for write in writes]
            with self._units():
                parts = defaultdict[Use, list[Lanes]](list)
                for (value, _, how), row in zip(writes, seeds, strict=True):
                    d = self._repeat(row) if how in REDUCTIONS else self._load(self._at(row))
                    parts[value].append(d * (1 / self.loop.width) if how == "mean" else d)
                for value in reversed(self.loop.body):
                    d, *more = parts[value] or [Lanes(self.builder, 0)]
                    d = sum(more, d)
                    if value in sums:
                        self._put(d, sums[value], add=True)
                    elif value in reads:
                        self._put(d, self._at(rows[value]), reads[value][0].buffer not in self.sole)
                    elif parts[value] and value not in self.loop.reads:
                        for each, slope in zip(value.inputs(), self._slopes(value, d), strict=True):
                            parts[each].append(slope)
            for value, sum_ in sums.items():
                total = self._load(sum_).total()
                if reads[value][0].buffer not in self.sole:
                    total = self.builder.fadd(total, self.builder.load(rows[value]))
                self.builder.store(total, rows[value])

    def _slopes(self, value: Use, d: Lanes) -> tuple[Lanes, ...]:
        inputs = [self.values[each] for each in value.inputs()]
        if value.op.name in DERIVATIVES:
            return DERIVATIVES[value.op.name](d, self.values[value], *inputs)
        return (d,) * len(inputs)

    def _compute(self, value: Use) -> Lanes:
        op = value.op
        if value in self.loop.reads:
            row = self._read[value]
            return self._repeat(row) if op.width == 1 else self._load(self._at(row))
        if op.name == "constant":
            return Lanes(self.builder, op.arguments[0])
        if op.name == "ramp":
            places = Lanes(self.builder, self.builder.sitofp(self._places(), FLOATS))
            return places / max(1, op.width - 1)
        first, *others = (self.values[each] for each in value.inputs())
        return first if op.name in TO_SENTENCE else getattr(first, op.name)(*others)

    @contextmanager
    def _rows(self) -> Iterator[None]:
        """Single numbers are computed here, once a row."""
        with self._count(self.start, self.stop, 1) as self.row:
            self._read = {value: self._row(*at) for value, at in self.loop.reads.items()}
            for value in self.loop.body:
                if value.op.width == 1:
                    self.values[value] = self._compute(value)
            yield
        self.builder.ret_void()

    @contextmanager
    def _units(self) -> Iterator[None]:
        with self._count(I64(0), I64(self.loop.width), LANES) as self.unit:
            width = INTS([self.loop.width] * LANES)
            self._inside = self.builder.icmp_signed("<", self._places(), width)
            for value in self.loop.body:
                if value.op.width > 1:
                    self.values[value] = self._compute(value)
            yield

    @contextmanager
    def _count(self, start: Any, stop: Any, step: int) -> Iterator[Any]:
        """A loop that runs at least once."""
        builder, before = self.builder, self.builder.block
        builder.branch(top := builder.append_basic_block())
        builder.position_at_end(top)
        counter = builder.phi(I64)
        yield counter
        following = builder.add(counter, I64(step))
        counter.add_incoming(start, before)
        counter.add_incoming(following, builder.block)
        end = builder.append_basic_block()
        builder.cbranch(builder.icmp_signed("<", following, stop), top, end)
        builder.position_at_end(end)

    def _written(self, write: Any, gradient: bool = False) -> Any:
        return self._row(write.slot, (Link.PARENT,) if write.how == "sum" else (), gradient)

    def _row(self, slot: Slot, path: Route, gradient: bool = False) -> Any:
        buffer, buffers = slot.buffer, self.phases.buffers
        place = len(Link) + gradient * len(buffers) + buffers.index(buffer)
        row = I64(0) if buffer.kind is Kind.CONSTANT else self._index(path)
        start = self.builder.mul(row, I64(stride(buffer)))
        start = self.builder.add(start, I64(slot.gate * padded(buffer.width)))
        return self.builder.gep(self._address(place, FLOATS.element), [start])

    def _load_address(self, place: int, of: Any) -> Any:
        address = self.entry.load(self.entry.gep(self.table, [I64(place)]))
        return self.entry.inttoptr(address, of.as_pointer())

    def _follow(self, path: Route) -> Any:
        if not path:
            return self.row
        link = self.builder.gep(self._address(int(path[-1]), I32), [self._index(path[:-1])])
        return self.builder.sext(self.builder.load(link), I64)

    def _at(self, row: Any) -> Any:
        return self.builder.bitcast(self.builder.gep(row, [self.unit]), FLOATS.as_pointer())

    def _variable(self, start: float) -> Any:
        variable = self.entry.alloca(FLOATS)
        self.builder.store(Lanes(self.builder, start).value, variable)
        return variable

    def _load(self, pointer: Any) -> Lanes:
        return Lanes(self.builder, self.builder.load(pointer, align=4))

    def _put(self, lanes: Lanes, pointer: Any, add: bool) -> None:
        lanes = self._masked(lanes, 0)
        self.builder.store((self._load(pointer) + lanes if add else lanes).value, pointer, align=4)

    def _masked(self, lanes: Lanes, otherwise: float) -> Lanes:
        if self.loop.width % LANES == 0:
            return lanes
        outside = lanes.like(otherwise).value
        return lanes.like(self.builder.select(self._inside, lanes.value, outside))

    def _repeat(self, pointer: Any) -> Lanes:
        return Lanes(self.builder, self._spread(self.builder.load(pointer), FLOATS))

    def _places(self) -> Any:
        first = self._spread(self.builder.trunc(self.unit, I32), INTS)
        return self.builder.add(first, INTS([*range(LANES)]))

    def _spread(self, scalar: Any, kind: Any) -> Any:
        first = self.builder.insert_element(kind(None), scalar, I32(0))
        return self.builder.shuffle_vector(first, first, INTS(None))
