"""The memory of a program's phases, and the steps that fill it. It serves batch after batch."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from qtl.engine.loops import compile_loops, stride
from qtl.engine.machine import Floats, Ints, empty, padded
from qtl.engine.phases import Buffer, Loop, Phases, Product, Slot
from qtl.engine.steps import Step
from qtl.graph.ops import Kind

Multiply = Callable[[Product], Iterable[Step]]


class _Fused(NamedTuple):
    function: int
    arguments: int
    space: "Workspace"


class Walk:
    """Steps, each for the rows of a kind, that one kernel takes level by level."""

    def __init__(self, steps: list[tuple[Kind, Step | _Fused]], bounds: Ints, down: bool) -> None:
        table = [(step.function, step.arguments, kind) for kind, step in steps]
        self._steps = steps  # which keep alive what the table points to
        self._walk = Step("walk:walk", np.array(table, np.int64).reshape(-1, 3), bounds, int(down))

    def __call__(self, levels: int) -> None:
        self._walk(0, levels)


class Workspace:
    """`room` is the most rows of each kind that a batch may have."""

    def __init__(
        self, phases: Phases, links: Ints, bounds: Ints, room: Ints, gradients: bool
    ) -> None:
        self.phases, self.links, self.bounds, self.room = phases, links, bounds, room
        self._loops, self.sole = compile_loops(phases, gradients), phases.sole_readers()
        self.values = {buffer: self._rows(buffer) for buffer in phases.buffers}
        self.gradients = {
            # A loop that alone reads a buffer overwrites it with its gradient.
            buffer: rows if isinstance(self.sole.get(buffer), Loop) else self._rows(buffer)
            for buffer, rows in self.values.items()
            if gradients and buffer.learns
        }
        gradient_rows = (self.gradients.get(buffer, rows) for buffer, rows in self.values.items())
        arrays = *links, *self.values.values(), *gradient_rows
        self._addresses = np.array([array.ctypes.data for array in arrays], np.int64)

    def named(self, name: str, gradient: bool = False) -> Floats:
        """[rows, gates, width]"""
        buffer = self.phases.named[name]
        rows = (self.gradients if gradient else self.values)[buffer]
        gates = rows[:, : buffer.gates * padded(buffer.width)].reshape(len(rows), buffer.gates, -1)
        return gates[..., : buffer.width]

    def slot(self, slot: Slot, gradient: bool = False) -> Floats:
        """[rows, width]"""
        first = slot.gate * padded(slot.buffer.width)
        rows = (self.gradients if gradient else self.values)[slot.buffer]
        return rows[:, first : first + slot.buffer.width]

    def forward(self, multiply: Multiply, before: Iterable[tuple[Kind, Step]] = ()) -> Walk:
        steps: list[tuple[Kind, Step | _Fused]] = [*before]
        for phase in self.phases.phases:
            if isinstance(phase, Loop):
                sums = [write.slot.buffer for write in phase.writes if write.how == "sum"]
                steps += [(each.kind, Step("walk:clear", self.values[each])) for each in sums]
                steps.append((phase.kind, self._fused("forward", phase)))
            else:
                steps += [(phase.kind, step) for step in multiply(phase)]
        return Walk(steps, self.bounds, down=False)

    def clearing(self, skip: Buffer | None = None) -> Walk:
        """Zeroes the gradients that `backward` adds to."""
        added = [
            (b.kind, rows) for b, rows in self.gradients.items() if b not in (*self.sole, skip)
        ]
        return Walk([(kind, Step("walk:clear", rows)) for kind, rows in added], self.bounds, False)

    def backward(self, multiply: Multiply) -> Walk:
        steps: list[tuple[Kind, Step | _Fused]] = []
        for phase in reversed(self.phases.phases):
            if isinstance(phase, Loop):
                steps.append((phase.kind, self._fused("backward", phase)))
            elif phase.x.buffer.learns:
                steps += [(phase.kind, step) for step in multiply(phase)]
        return Walk(steps, self.bounds, down=True)

    def _rows(self, buffer: Buffer) -> Floats:
        rows = 1 if buffer.kind is Kind.CONSTANT else self.room.item(buffer.kind)
        return empty(rows, stride(buffer))

    def _fused(self, direction: str, loop: Loop) -> _Fused:
        function = self._loops.address(f"{direction}{self.phases.loops.index(loop)}")
        return _Fused(function, self._addresses.ctypes.data, self)
