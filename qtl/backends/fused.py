"""A program on the CPU: one autograd step for a whole batch, with kernels for the work inside."""

from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from qtl.backends.encoded import Encoded, Inputs
from qtl.backends.panels import NormedPanels, Panels
from qtl.engine.machine import Floats, Ints, empty
from qtl.engine.phases import Phases, results_of
from qtl.engine.schedule import Schedule
from qtl.engine.workspace import Workspace
from qtl.graph.ops import Kind, Link
from qtl.graph.program import Program


class _Wanted(NamedTuple):
    outputs: tuple[str, ...]
    gradients: bool
    word_gradients: bool


class Fused:
    """Called as `batched` is. It keeps its memory from one batch for the next."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.idle = defaultdict[_Wanted, list[_Pass]](list)

    def __reduce__(self) -> tuple[Any, ...]:
        return Fused, (self.program,)

    def __call__(
        self, trees: Schedule, inputs: Inputs, outputs: tuple[str, ...]
    ) -> dict[str, Tensor]:
        # Autograd sees only tensors that are arguments, so these come one by one.
        stacks = (tensor for s in inputs.stacks.values() for tensor in (s.surrogate, s.levels))
        tensors = inputs.words, *inputs.vectors.values(), *stacks
        wanted = _Wanted(outputs, torch.is_grad_enabled(), inputs.words.requires_grad)
        results = _Function.apply(self, wanted, trees, inputs, *tensors)  # type: ignore[no-untyped-call]
        return dict(zip(outputs, results, strict=True))

    def forward(self, wanted: _Wanted, trees: Schedule, inputs: Inputs) -> "_Pass":
        done = self.idle[wanted].pop() if self.idle[wanted] else None
        if done is None or (trees.counts > done.space.room).any():
            done = _Pass(self.program, 3 * trees.counts // 2 + 128, wanted)
        done.forward(trees, inputs)
        return done


class _Function(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, fused: Fused, wanted: _Wanted, trees: Schedule, inputs: Inputs, *_: Any
    ) -> Any:
        done = fused.forward(wanted, trees, inputs)
        results = tuple(torch.from_numpy(done.rows(name, trees).copy()) for name in wanted.outputs)
        ctx.call, ctx.done = (fused, wanted, trees, inputs), done
        ctx.set_materialize_grads(False)
        if not wanted.gradients:
            fused.idle[wanted].append(done)
        return results

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, *seeds: Tensor | None) -> tuple[Tensor | None, ...]:
        """It uses up the forward pass, which a second backward pass therefore repeats."""
        fused, wanted, trees, inputs = ctx.call
        done, ctx.done = ctx.done or fused.forward(wanted, trees, inputs), None
        gradients = done.backward(trees, inputs, dict(zip(wanted.outputs, seeds, strict=True)))
        fused.idle[wanted].append(done)
        return None, None, None, None, *gradients


class _Pass:
    """The memory and the steps for one batch at a time."""

    def __init__(self, program: Program, room: Ints, wanted: _Wanted) -> None:
        phases = Phases(
            program, results_of(program, wanted.outputs), "word" * wanted.word_gradients
        )
        links = empty(len(Link), room.max(), dtype=np.int32)
        bounds = empty(room.max() + 2, len(Kind), dtype=np.int32)
        self.space = space = Workspace(phases, links, bounds, room, wanted.gradients)
        self.stacks = {
            name: (NormedPanels if name in program.columns else Panels)(name, space)
            for name in dict.fromkeys(product.stack for product in phases.products)
        }
        self.values = {name: space.named(name) for name in phases.named}
        self._up = space.forward(lambda product: [self.stacks[product.stack].forward(product)])
        if wanted.gradients:
            self.gradients = {n: space.named(n, True) for n, b in phases.named.items() if b.learns}
            self._clear = space.clearing()
            self._down = space.backward(
                lambda product: [self.stacks[product.stack].backward(product)]
            )

    def forward(self, trees: Schedule, inputs: Inputs) -> None:
        most = trees.counts.max()
        self.space.links[:, :most] = trees.links[:, :most]
        self.space.bounds[: trees.levels + 1] = trees.bounds[: trees.levels + 1]
        for name, rows in ("word", inputs.words), ("mask", inputs.mask):
            if name in self.values:
                self.values[name][: len(rows), 0] = rows.numpy()
        for name, vector in inputs.vectors.items():
            if name in self.values:
                self.values[name][0] = vector.numpy()
        for name, panels in self.stacks.items():
            panels.lay_out(inputs.stacks[name], inputs.vectors)
        self._up(trees.levels)

    def rows(self, name: str, trees: Schedule, gradient: bool = False) -> Floats:
        kind = self.space.phases.named[name].kind
        rows = (self.gradients if gradient else self.values)[name][trees.rows(kind)]
        return rows if name == "states" else rows[:, 0]

    def backward(
        self, trees: Schedule, inputs: Inputs, seeds: dict[str, Tensor | None]
    ) -> list[Tensor | None]:
        self._clear(trees.levels)
        for name, seed in seeds.items():
            if seed is not None:
                self.rows(name, trees, gradient=True)[:] = seed.numpy()
        self._down(trees.levels)

        found = {name: self.gradients[name][0] for name in inputs.vectors if name in self.gradients}
        of_stacks: list[Tensor | None] = []
        for name, stack in inputs.stacks.items():
            d_w, panels = None, self.stacks.get(name)
            learns = stack.surrogate.requires_grad or stack.levels.requires_grad
            if panels and (learns or isinstance(panels, NormedPanels)):
                d_w, of_norm = panels.gradient(trees)
                found |= of_norm
            of_stacks += d_w, _by_level(d_w, stack)
        if "word" in self.gradients:
            found["word"] = self.rows("word", trees, gradient=True)
        arrays = map(found.get, ("word", *inputs.vectors))
        return [*(None if a is None else torch.from_numpy(a.copy()) for a in arrays), *of_stacks]


def _by_level(d_w: Tensor | None, stack: Encoded) -> Tensor | None:
    """Each learned level gets the gradient of the weights that have it."""
    if d_w is None or not stack.levels.requires_grad:
        return None
    sums = d_w.new_zeros(stack.all_levels().shape)
    sums.flatten(2).scatter_add_(-1, stack.places(), d_w)
    return sums.sum_to_size(stack.levels.shape)
