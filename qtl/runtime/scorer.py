"""A file's program at work: trees in, the rows of some outputs out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np

from qtl.data.tree import Tree
from qtl.engine.machine import Floats, padded, zeros
from qtl.engine.phases import Phases, Product, results_of
from qtl.engine.schedule import Flattener, Forest, Schedule, batches
from qtl.engine.steps import Step
from qtl.engine.workspace import Workspace
from qtl.graph.ops import Kind, Op
from qtl.runtime.contents import Contents
from qtl.runtime.products import Packed, Panels, laid_out


class Scorer:
    """Safe to share between threads: each call takes a `Pass` of its own, and gives it back."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self._flatten = contents, Flattener(contents.vocabulary)
        self._idle = defaultdict[tuple[str, ...], list[Pass]](list)
        self.of_mean = cache(self._of_mean)

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorer, (self.contents,)

    def run(self, trees: Sequence[Tree], outputs: tuple[str, ...]) -> "Pass":
        """For one batch."""
        forest = self._flatten(trees)
        try:
            done = self._idle[outputs].pop()
        except IndexError:
            done = Pass(self, outputs, forest)
        if not done.trees.holds(forest):
            done = Pass(self, outputs, forest)
        done.trees.plan(forest)
        done.walk(done.trees.levels)
        return done

    def give_back(self, done: "Pass") -> None:
        self._idle[done.outputs].append(done)

    def rows(self, trees: Sequence[Tree], outputs: tuple[str, ...]) -> tuple[list[Floats], bool]:
        """Each output for any number of trees, and whether a word was unknown."""
        program, unknown = self.contents.header.program, False
        ops = [program.outputs[name] for name in outputs]
        size = program.sentences if ops[0].kind is Kind.EXAMPLE else 1
        results = [np.empty((len(trees) // size, op.width), np.float32) for op in ops]
        for part in batches(trees, size):
            done = self.run(trees[part], outputs)
            for name, result in zip(outputs, results, strict=True):
                rows = result[part.start // size : part.stop // size]
                rows[:] = done.values[name][: len(rows), 0]
            unknown |= done.met_unknown
            self.give_back(done)
        return results, unknown

    @cached_property
    def products(self) -> dict[Op, Panels | Packed]:
        ops = self.contents.header.program.ops()
        return {op: laid_out(self.contents, op) for op in ops if op.name == "project"}

    def _of_mean(self, product: Op) -> Panels:
        """The product with the mean word vector, as a matrix of one column."""
        name, first_gate, gates, first, *_ = product.arguments
        mean = self.contents.tensors["vectors.mean"].astype(np.float32)
        weights = self.contents.matrices(name)[first_gate:][:gates, :, first:][..., : len(mean)]
        return Panels.of((weights @ mean)[..., None])

    @cached_property
    def table(self) -> tuple[Any, ...]:
        """The word vectors, padded to whole vectors."""
        tensors, width = self.contents.tensors, self.contents.header.program.inputs
        if "vectors.values" in tensors:
            return (np.pad(tensors["vectors.values"], [(0, 0), (0, padded(width) - width)]),)
        codes, mean = (
            tensors["vectors.codes"],
            np.pad(tensors["vectors.mean"], (0, padded(width) - width)),
        )
        floats = (
            each.astype(np.float32)
            for each in (tensors["vectors.factors"], tensors["vectors.scales"], mean)
        )
        return np.pad(codes, [(0, 0), (0, 0), (0, padded(width) // 8 - codes.shape[2])]), *floats

    @cached_property
    def word_steps(self) -> int:
        """3, if each word differs from the mean by whole thirds of its largest difference and only
        packed products read it. They then need one digit, and add the mean's product after it."""
        factors, program = (
            self.contents.tensors.get("vectors.factors"),
            self.contents.header.program,
        )
        if factors is None or len(factors) > 3 or self.contents.header.vocabulary != "words":
            return 0
        levels = np.abs(factors[0] + np.array([0, *factors[1:], factors[1:].sum()]))
        sizes = set(np.round(3 * levels / (levels.max() or 1), 5))
        ends = *program.leaf, *program.inner
        readers = [op for op in program.ops() if any(x.name == "word" for x in op.inputs)]
        packed = all(isinstance(self.products.get(op), Packed) for op in readers)
        return 3 * (sizes <= {0, 1, 3} and packed and all(op.name != "word" for op in ends))


class Pass:
    """The memory and the steps for one batch at a time."""

    def __init__(self, scorer: Scorer, outputs: tuple[str, ...], forest: Forest) -> None:
        program = scorer.contents.header.program
        self._scorer, self.outputs = scorer, outputs
        self.trees = trees = Schedule.with_room(forest, program.sentences)
        phases = Phases(program, results_of(program, outputs))
        self._space = space = Workspace(phases, trees.links, trees.bounds, gradients=False)
        self.values = {name: space.named(name) for name in phases.named}
        for name in program.vectors.keys() & self.values.keys():
            self.values[name][0] = scorer.contents.tensors[name]
        self._known = zeros(trees.capacity, 1)
        self.walk = space.forward(
            self._multiply, [(Kind.WORD, step) for step in self._read_words()]
        )

    @property
    def met_unknown(self) -> bool:
        return bool(self.trees.summary.item(1))

    def _read_words(self) -> Iterator[Step]:
        if word := self._space.phases.named.get("word"):
            *table, mean = self._scorer.table
            words, x = (self.trees.word_rows, self.trees.word_starts), self._space.values[word]
            if not table:
                yield Step("words:read_floats", *words, mean, x)
            else:
                mean = mean * (not self._scorer.word_steps)
                yield Step("words:read_codes", *words, *table, mean, x, self._known)

    def _multiply(self, product: Product) -> Iterator[Step]:
        scorer, x, out = self._scorer, self._space.slot(product.x), self._space.values[product.out]
        word_steps = scorer.word_steps if product.op.inputs[0].name == "word" else 0
        yield scorer.products[product.op].step(x, out, word_steps or product.op.arguments[-1])
        if word_steps:
            yield scorer.of_mean(product.op).step(self._known, out, add=True)
