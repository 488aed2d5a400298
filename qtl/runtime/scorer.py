"""A file's program at work: trees in, the rows of some outputs out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from qtl.data.tree import Tree
from qtl.engine.machine import Floats, zeros
from qtl.engine.phases import Phases, Product, results_of
from qtl.engine.schedule import Flattener, Forest, Schedule, batches
from qtl.engine.steps import Step
from qtl.engine.workspace import Workspace
from qtl.graph.ops import Kind, Op
from qtl.runtime.contents import Contents
from qtl.runtime.products import Dense, Packed, laid_out
from qtl.runtime.words import STEPS, WordReader


class Scorer:
    """Safe to share between threads: each call takes a `Pass` of its own, and gives it back."""

    def __init__(self, contents: Contents) -> None:
        self.contents, self._flatten = contents, Flattener(contents.vocabulary)
        self._idle = defaultdict[tuple[str, ...], list[Pass]](list)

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
        # Large batches share more subtrees, but only a large job pays for their new memory.
        for part in batches(trees, size, min(max(256, len(trees) // 4), 1024)):
            done = self.run(trees[part], outputs)
            for name, result in zip(outputs, results, strict=True):
                rows = result[part.start // size : part.stop // size]
                rows[:] = done.values[name][: len(rows), 0]
            unknown |= done.met_unknown
            self.give_back(done)
        return results, unknown

    @cached_property
    def products(self) -> dict[Op, Dense | Packed]:
        ops = self.contents.header.program.ops()
        return {op: laid_out(self.contents, op) for op in ops if op.name == "project"}

    @cached_property
    def words(self) -> WordReader:
        return WordReader(self.contents)


class Pass:
    """The memory and the steps for one batch at a time."""

    def __init__(self, scorer: Scorer, outputs: tuple[str, ...], forest: Forest) -> None:
        program, words = scorer.contents.header.program, scorer.words
        self.outputs, self.trees = outputs, Schedule.with_room(forest, program.sentences)
        trees, phases = self.trees, Phases(program, results_of(program, outputs))
        room, known = np.full(len(Kind), trees.capacity, np.int32), zeros(trees.capacity, 1)
        space = Workspace(phases, trees.links, trees.bounds, room, gradients=False)
        self.values = {name: space.named(name) for name in phases.named}
        for name in program.vectors.keys() & self.values.keys():
            self.values[name][0] = scorer.contents.tensors[name]

        def multiply(product: Product) -> Iterator[Step]:
            x, out, op = space.slot(product.x), space.values[product.out], product.op
            of_mean = words.of_mean.get(op)
            yield scorer.products[op].step(x, out, STEPS if of_mean else op.arguments[-1])
            if of_mean:
                yield of_mean.step(known, out, add=True)

        word = phases.named.get("word")
        read = [(Kind.WORD, words.step(trees, space.values[word], known))] if word else []
        self.walk = space.forward(multiply, read)

    @property
    def met_unknown(self) -> bool:
        return bool(self.trees.summary.item(1))
