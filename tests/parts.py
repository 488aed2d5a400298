"""The choices that many tests go through, and random trees."""

import random

from qtl import Model, Recipe, Settings, Tree
from qtl.data.demo import Demo
from qtl.data.tree import Shape
from qtl.data.vocabulary import Vocabulary
from qtl.nn import quantizers as q
from qtl.nn.norms import ActivationNorm, NoNorm, WeightNorm

QUANTIZERS = {
    "none": q.FullPrecision(),
    "bc": q.BinaryConnect(),
    "tc": q.TernaryConnect(),
    "bwn": q.BWN(),
    "twn": q.TWN(),
    "even3": q.Even(3),
    "bwn_groups": q.BWN(group=8),
    "twn_groups": q.TWN(group=7),
    "ttq": q.TTQ(),
    "absmean": q.AbsMean(),
    "lsq2": q.LSQ(2),
    "lsq4": q.LSQ(4),
    "lsq8": q.LSQ(8),
    "dorefa2": q.DoReFa(2),
    "dorefa5": q.DoReFa(5),
    "bc_stochastic": q.StochasticBinaryConnect(),
    "tc_stochastic": q.StochasticTernaryConnect(),
}
NORMS = {"off": NoNorm(), "on": WeightNorm(), "activations": ActivationNorm()}
VOCABULARY = Vocabulary(["a", "dog", "man", "is", "cat", "the"])
SMALL_DEMO = Demo(train_pairs=50, dev_pairs=10, test_pairs=20, width=37)


def small(cell="childsum", hidden=21, recipe=None, data=SMALL_DEMO, **choices):
    """A run of a few steps, whose sizes fill no whole vector."""
    recipe = Recipe(**{"epochs": 1} | (recipe or {}))
    model = Model(cell, hidden, head_hidden=50 if data.task == "sentiment" else 11)
    return Settings(model=model, recipe=recipe, data=data, **choices)


def random_tree(shape, size, rng, form="any"):
    """Over few words, so that subtrees repeat. Nodes are numbered at random."""
    words = rng.choices(
        VOCABULARY.words[:3] if rng.random() < 0.5 else [*VOCABULARY.words, "zzz"], k=size
    )
    parents = [0] * shape.nodes(size)
    if shape is Shape.DEPENDENCY:
        order = rng.sample(range(size), size)
        for place in range(1, size):
            above = {"any": rng.randrange(place), "chain": place - 1, "wide": 0}[form]
            parents[order[place]] = order[above] + 1
    else:
        spans = list(range(size))
        for node in rng.sample(range(size, len(parents)), size - 1):
            at = 0 if form == "chain" else rng.randrange(len(spans) - 1)
            parents[spans[at]] = parents[spans[at + 1]] = node + 1
            spans[at : at + 2] = [node]
    return Tree(words, parents)


def awkward_trees(shape, seed):
    """One word, a chain, a wide node, some of any form, and one of those twice."""
    rng = random.Random(seed)
    trees = [random_tree(shape, *form) for form in ((1, rng), (7, rng, "chain"), (9, rng, "wide"))]
    trees += [random_tree(shape, rng.randint(2, 8), rng) for _ in range(4)]
    return [*trees, trees[-1]]
