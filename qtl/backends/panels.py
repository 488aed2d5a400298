"""A stack during training: its quantized matrices in panels, and their gradient."""

import numpy as np
import torch
from torch import Tensor

from qtl.backends.encoded import Encoded
from qtl.engine.machine import PANEL, Floats, empty, padded, zeros
from qtl.engine.phases import Phases, Product
from qtl.engine.schedule import Schedule
from qtl.engine.steps import Step
from qtl.engine.workspace import Workspace
from qtl.graph.ops import Kind, Link
from qtl.graph.program import StackShape


def _panels(rows: int, columns: int) -> Floats:
    return zeros(-(-columns // PANEL), padded(rows), PANEL)


def _as_panels(matrix: Floats) -> Floats:
    return matrix.reshape(len(matrix), -1, PANEL).swapaxes(0, 1)


class _Span:
    """Some columns of a stack. `forward` multiplies their input, and `backward` a gradient."""

    def __init__(self, shape: StackShape, first: int, last: int) -> None:
        self.first, self.last, height = first, last, shape.gates * padded(shape.rows)
        self.backward, self.forward = _panels(height, last - first), _panels(last - first, height)
        self._decode: Step | None = None
        self._decoded: Encoded | None = None
        self._levels = torch.empty(0)

    def decode(self, stack: Encoded) -> bool:
        """Into `backward`. False if that holds this very stack already."""
        if stack is self._decoded:
            return False
        self._decoded = stack
        codes = stack.codes.float().contiguous()
        if self._decode is None or self._levels.shape != stack.levels.shape:
            self._levels = torch.empty(stack.levels.shape)
            levels = stack._replace(levels=self._levels).all_levels().numpy()
            arguments = levels, stack.group, zeros(256 + PANEL * len(self.backward)), self.backward
            self._decode = Step("panels:cut_stack", codes.numpy(), *arguments)
        if self._levels.numel():
            self._levels.copy_(stack.levels)
        self._decode.move(codes.data_ptr())
        self._decode(self.first, self.last)
        return True


class Panels:
    def __init__(self, name: str, space: Workspace) -> None:
        self.shape, self._space = space.phases.program.stacks[name], space
        self._height = self.shape.gates * padded(self.shape.rows)
        products = [product for product in space.phases.products if product.stack == name]
        spans = {p.columns: _Span(self.shape, *p.columns) for p in products}
        self._span_of = {product: spans[product.columns] for product in products}
        self._spans = {s: Step("panels:transpose", s.backward, s.forward) for s in spans.values()}
        firsts, lasts = zip(*sorted(product.columns for product in products), strict=True)
        self._tiled = (0, *lasts) == (*firsts, self.shape.columns)  # each column is read once
        self._gradients: dict[Product, Step] = {}

    def lay_out(self, stack: Encoded, vectors: dict[str, Tensor]) -> None:
        for span, transpose in self._spans.items():
            if span.decode(stack):
                transpose(0, span.last - span.first)

    def forward(self, product: Product) -> Step:
        x, out = self._space.slot(product.x), self._space.values[product.out]
        return Step("matmul:matmul", x, self._span_of[product].forward, out, 0)

    def backward(self, product: Product) -> Step:
        d, out = self._space.gradients[product.out], self._space.slot(product.x, gradient=True)
        add = product.x.buffer not in self._space.sole
        return Step("matmul:matmul", d, self._span_of[product].backward, out, int(add))

    def gradient(self, trees: Schedule) -> tuple[Tensor, dict[str, Floats]]:
        """That of the quantized weights, and those of any vectors that a norm of them has."""
        gradient = torch.empty(self.shape)
        self._fill(gradient, trees)
        return gradient, {}

    def _fill(self, gradient: Tensor, trees: Schedule) -> None:
        if not self._tiled:
            gradient.zero_()
        for product, span in self._span_of.items():
            if product not in self._gradients:
                x, d = self._space.slot(product.x), self._space.gradients[product.out]
                out = gradient.numpy()[..., span.first : span.last]
                scratch = empty(-(-x.shape[1] // PANEL), len(x), PANEL)
                arguments = x, d[:, : self._height], scratch, int(not self._tiled)
                self._gradients[product] = Step("matmul:weight_gradient", out, *arguments)
            if (rows := trees.rows(product.kind)).start < rows.stop:
                self._gradients[product].move(gradient.data_ptr() + 4 * span.first)
                self._gradients[product](rows.start, rows.stop)
            elif self._tiled:
                gradient[..., span.first : span.last] = 0


class NormedPanels(Panels):
    """The columns first pass through the norm's own loops, as the rows of a small workspace."""

    def __init__(self, name: str, space: Workspace) -> None:
        super().__init__(name, space)
        program, (gates, _, columns) = space.phases.program, self.shape
        phases = Phases(program, {"normed": [(Kind.COLUMN, program.columns[name])]}, "column")
        bounds = np.zeros((2, len(Kind)), np.int32)
        bounds[1, [Kind.CONSTANT, Kind.COLUMN]] = 1, columns
        links, room = np.empty((len(Link), 0), np.int32), np.full_like(bounds[1], padded(columns))
        self._norm = norm = Workspace(phases, links, bounds, room, bool(space.gradients))
        self._vectors = [vector for vector in phases.named if vector in program.vectors]
        bare, normed = phases.named["column"], phases.named["normed"]

        self._bare, self._up = _Span(self.shape, 0, columns), norm.forward(lambda _: ())
        by_column = _as_panels(norm.values[bare])
        self._to_columns = Step("panels:transpose", self._bare.backward, by_column)
        self._cuts = {s: Step("panels:cut", norm.values[normed], s.forward) for s in self._spans}
        self._spans = {
            span: Step("panels:transpose", span.forward, span.backward)
            for product, span in self._span_of.items()
            if space.gradients and product.x.buffer.learns
        }
        if space.gradients:
            rows = zeros(gates, padded(self.shape.rows), padded(columns, PANEL))
            self._d = torch.from_numpy(rows)[:, : self.shape.rows, :columns]
            d_rows = _as_panels(rows.reshape(self._height, -1))
            d_normed, d_bare = (_as_panels(norm.gradients[buffer]) for buffer in (normed, bare))
            self._d_to_columns = Step("panels:transpose", d_rows, d_normed)
            self._d_to_rows = Step("panels:transpose", d_bare, d_rows)
            self._clear, self._down = norm.clearing(skip=normed), norm.backward(lambda _: ())

    def lay_out(self, stack: Encoded, vectors: dict[str, Tensor]) -> None:
        for name in self._vectors:
            self._norm.named(name)[0] = vectors[name].numpy()
        self._bare.decode(stack)
        self._to_columns(0, self.shape.columns)
        self._up(1)
        for span, cut in self._cuts.items():
            cut(span.first, span.last)
        for transpose in self._spans.values():
            transpose(0, self._height)

    def gradient(self, trees: Schedule) -> tuple[Tensor, dict[str, Floats]]:
        self._fill(self._d, trees)
        self._clear(1)
        self._d_to_columns(0, self.shape.columns)
        self._down(1)
        self._d_to_rows(0, self._height)
        of_vectors = {name: self._norm.named(name, gradient=True)[0] for name in self._vectors}
        return self._d.clone(memory_format=torch.contiguous_format), of_vectors
