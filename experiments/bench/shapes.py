"""Training on what qtl was not tuned for."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np

from experiments.bench.measure import best_of, table, times
from experiments.bench.peers import PEERS, peers
from experiments.bench.plan import Plan
from experiments.bench.runs import one_epoch, time_epoch
from experiments.bench.workloads import STUDY_CELLS, Workload, sick
from qtl.data.source import WordVectors
from qtl.data.text import read_text
from qtl.data.tree import Shape, Tree
from qtl.data.trees import Balanced, Chain
from qtl.data.trees.conllu import read_conllu

TREEBANK = "samples/en_ewt-ud-dev.conllu"  # under QTL_MIRROR


def report(plan: Plan) -> Iterator[str]:
    yield (
        f"Milliseconds a pair in an epoch of up to {plan.shaped:,} pairs, with `quant=bwn`. "
        "Each row changes one thing from the first."
    )
    treebank = Path(os.environ.get("QTL_MIRROR", ""), TREEBANK)
    if treebank.exists():
        yield (
            "The long sentences are the longest in the dev set of the UD English Web Treebank, "
            "with random vectors and scores; the binary cell gets balanced trees over their words."
        )
    else:
        yield f"Long sentences were not timed, for lack of `$QTL_MIRROR/{TREEBANK}`."
    for cell in STUDY_CELLS:
        names = [peer.name for peer in PEERS if cell in peer.cells]
        yield f"### `model={cell}`"
        yield table(
            ("", "qtl", *names, "Speed over the fastest peer"),
            ((name, *_row(work, plan)) for name, work in _cases(cell, plan, treebank)),
        )


def _cases(cell: str, plan: Plan, treebank: Path) -> Iterator[tuple[str, Workload]]:
    work = sick(cell).sample(plan.shaped)
    shape = work.shape
    fewer = work.sample(max(25, plan.shaped // 5))  # where a pair costs much more
    yield "SICK, batches of 25, hidden size 150", work
    yield "batches of 5", replace(work, batch_size=5)
    yield "batches of 250", replace(work, batch_size=250)
    yield "hidden size 50", replace(work, hidden=50)
    yield "hidden size 600", replace(fewer, hidden=600)
    yield "chains", work.with_trees(lambda t: Tree(t.words, Chain.parents(len(t.words), shape)))
    yield "random words, so no repeated sentence", work.scrambled(Random(0))
    if treebank.exists():
        yield _long_sentences(fewer, treebank)


def _long_sentences(work: Workload, treebank: Path) -> tuple[str, Workload]:
    sentences = read_conllu(read_text(treebank).split("\n"))
    trees = [*dict.fromkeys(tree for sentence in sentences for tree in sentence.values())]
    trees = sorted(trees, key=lambda tree: len(tree.words))[-2 * len(work.pairs) :]
    if work.shape is Shape.BINARY:
        trees = [Tree(t.words, Balanced.parents(len(t.words), work.shape)) for t in trees]
    words = sorted({word for tree in trees for word in tree.words})
    matrix = np.random.default_rng(0).normal(0, 0.4, (len(words), work.vectors.matrix.shape[1]))
    return f"long sentences, {len(trees[0].words)} to {len(trees[-1].words)} words", replace(
        work,
        pairs=[*zip(trees[::2], trees[1::2], strict=True)],
        vectors=WordVectors(words, matrix.astype(np.float32)),
    )


def _row(work: Workload, plan: Plan) -> list[str]:
    ours = partial(time_epoch, one_epoch(work))
    ours()  # compiles
    epochs = best_of(plan.rounds, {"qtl": ours} | peers("time_epoch", work))
    each = [1000 * epoch.seconds / len(work.pairs) for epoch in epochs.values()]
    return [*(f"{time:.3f}" for time in each), times(min(each[1:]) / each[0])]
