"""A synthetic data set: scenes such as "A small dog is running after the cat."

The second sentence of a pair retells the first one's scene with some things changed. Synonyms
cost nothing, related words a little, and swapping who does what to whom costs more although the
words stay the same.
"""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np

from qtl.data.pairs import PairsFile
from qtl.data.source import Corpus, GivenTrees, Source, WordVectors
from qtl.data.tree import Shape, Tree
from qtl.errors import require

log = logging.getLogger(__name__)

MAX_PAIRS = 100_000  # of a split


class Meaning(NamedTuple):
    family: str  # meanings of one family are related
    synonyms: tuple[str, ...]


def _meanings(**families: str) -> list[Meaning]:
    return [
        Meaning(family, tuple(synonyms.split("/")))
        for family, meanings in families.items()
        for synonyms in meanings.split()
    ]


NOUNS = _meanings(
    person="man/gentleman woman/lady child/kid", animal="dog/hound cat/kitten horse/pony"
)
VERBS = _meanings(
    move="running/sprinting walking/strolling", rest="sitting/resting sleeping/napping"
)
ADJECTIVES = _meanings(size="small/little big/large", mood="happy/cheerful tired/weary")
PREPOSITIONS = _meanings(place="near/beside/behind")
GRAMMAR = _meanings(article="a/the", auxiliary="is", negation="not", stop=".")


class Scene(NamedTuple):
    agent: Meaning
    quality: Meaning | None
    action: Meaning
    other: Meaning
    negated: bool


class Sentence(NamedTuple):
    text: str
    trees: dict[Shape, Tree]


@dataclass(frozen=True)
class Demo(Source):
    """Seeded synthetic pairs, scored from 1 to 5, with both shapes of tree and word vectors."""

    name = "demo"

    train_pairs: int = 400
    dev_pairs: int = 100
    test_pairs: int = 200
    width: int = 24
    seed: int = 0

    def __post_init__(self) -> None:
        for key in ("train_pairs", "dev_pairs", "test_pairs"):
            pairs = getattr(self, key)
            require(2 <= pairs <= MAX_PAIRS, f"data.{key} must be 2 to {MAX_PAIRS:,}, not {pairs}")
        require(1 <= self.width <= 4096, f"data.width must be 1 to 4,096, not {self.width}")

    def corpus(self) -> Corpus:
        log.info("The demo data is synthetic: its scores say nothing about real text.")
        splits, start = [], 0
        for size in (self.train_pairs, self.dev_pairs, self.test_pairs):
            left, right, scores = zip(*self._pairs[start : start + size], strict=True)
            numbers = tuple(range(start + 1, start + size + 1))
            a, b = (tuple(sentence.text for sentence in side) for side in (left, right))
            ids = tuple(map(str, numbers))
            splits.append(PairsFile(Path("demo"), ids, a, b, np.array(scores), numbers))
            start += size
        train, dev, test = splits
        return Corpus(train, dev, test, (1.0, 5.0))

    def given_trees(self, shape: Shape) -> GivenTrees:
        trees = {s.text: s.trees[shape] for left, right, _ in self._pairs for s in (left, right)}
        return GivenTrees("the grammar of the synthetic demo data", trees.get)

    def own_vectors(self) -> WordVectors:
        """A word's vector is the sum of one for its family, one for its meaning and its own."""

        def direction(key: object) -> np.ndarray:
            random = Random(f"{self.seed} {key}")
            return np.array([random.uniform(-1, 1) for _ in range(self.width)], np.float32)

        vectors = {
            word: direction(meaning.family) + direction(meaning) + 0.3 * direction([word])
            for meaning in (*GRAMMAR, *PREPOSITIONS, *NOUNS, *VERBS, *ADJECTIVES)
            for word in meaning.synonyms
        }
        return WordVectors(list(vectors), np.stack(list(vectors.values())))

    @cached_property
    def _pairs(self) -> list[tuple[Sentence, Sentence, float]]:
        """The pairs of all three splits. None is repeated, in either order."""
        random = Random(self.seed)
        pairs: dict[frozenset[str], tuple[Sentence, Sentence, float]] = {}
        while len(pairs) < self.train_pairs + self.dev_pairs + self.test_pairs:
            scene = _scene(random)
            retold = _retell(scene, random)
            left, right = _sentence(scene, random), _sentence(retold, random)
            score = min(5.0, max(1.0, relatedness(scene, retold) + random.uniform(-0.2, 0.2)))
            pairs.setdefault(frozenset((left.text, right.text)), (left, right, round(score, 2)))
        return list(pairs.values())


def relatedness(a: Scene, b: Scene) -> float:
    """From 1 to 5, by how alike the scenes are, role for role."""

    def alike(x: Meaning | None, y: Meaning | None) -> float:
        return 1.0 if x == y else 0.4 if x and y and x.family == y.family else 0.0

    shared = (
        0.35 * alike(a.agent, b.agent)
        + 0.35 * alike(a.action, b.action)
        + 0.25 * alike(a.other, b.other)
        + 0.05 * alike(a.quality, b.quality)
    )
    return 1 + 4 * shared * (1.0 if a.negated == b.negated else 0.7)


def _scene(random: Random) -> Scene:
    agent, other = random.sample(NOUNS, 2)
    quality = random.choice(ADJECTIVES) if random.random() < 0.4 else None
    return Scene(agent, quality, random.choice(VERBS), other, random.random() < 0.2)


def _retell(scene: Scene, random: Random) -> Scene:
    if random.random() < 0.2:
        scene = scene._replace(agent=scene.other, other=scene.agent)
    change = random.choice((0.1, 0.5, 1.0))
    parts = zip(scene, _scene(random), strict=True)
    return Scene._make(new if random.random() < change else old for old, new in parts)


class Phrase(NamedTuple):
    left: "Part"
    right: "Part"
    head: int  # 0 if the head word is in the left part, 1 if in the right


Part: TypeAlias = Phrase | str


def _sentence(scene: Scene, random: Random) -> Sentence:
    def say(meaning: Meaning) -> str:
        return random.choice(meaning.synonyms)

    article, preposition = GRAMMAR[0], PREPOSITIONS[0]
    agent: Part = say(scene.agent)
    if scene.quality:
        agent = Phrase(say(scene.quality), agent, head=1)
    subject = Phrase(say(article).title(), agent, head=1)
    place = Phrase(say(preposition), Phrase(say(article), say(scene.other), head=1), head=0)
    action = Phrase(say(scene.action), place, head=0)
    predicate = Phrase(Phrase("is", "not", head=0) if scene.negated else "is", action, head=1)
    return _parse(Phrase(subject, Phrase(predicate, ".", head=0), head=1))


def _parse(sentence: Phrase) -> Sentence:
    words: list[str] = []
    heads: dict[int, int] = {}  # the parent of each word in the dependency tree
    above: dict[int, int] = {}  # the parent of each node in the binary tree
    inner: list[Phrase] = []  # numbered from −1 downward until the words are counted

    def walk(part: Part) -> tuple[int, int]:
        """Return the part's head word and its node."""
        if isinstance(part, str):
            words.append(part)
            return len(words), len(words)
        head_words, nodes = zip(walk(part.left), walk(part.right), strict=True)
        inner.append(part)
        heads[head_words[1 - part.head]] = head_words[part.head]
        above.update(dict.fromkeys(nodes, len(inner)))
        return head_words[part.head], -len(inner)

    walk(sentence)
    n = len(words)
    leaves = range(1, n + 1)
    dependency = Tree(words, [heads.get(word, 0) for word in leaves])
    binary = Tree(words, [*(n + above[node] for node in (*leaves, *range(-1, 1 - n, -1))), 0])
    text = " ".join(words[:-1]) + "."
    return Sentence(text, {Shape.DEPENDENCY: dependency, Shape.BINARY: binary})
