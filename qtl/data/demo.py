"""A synthetic data set: scenes such as "A small dog is running after the cat."

The second sentence of a pair retells the first one's scene with some things changed. Synonyms
cost nothing, related words a little, and swapping who does what to whom costs more although the
words stay the same. The tasks with labels ask whether the scenes are the same or contradict each
other, or how cheerful a sentence and each of its phrases is.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple, TypeAlias

import numpy as np

from qtl.data.pairs import PairsFile
from qtl.data.source import Corpus, GivenTrees, Source, WordVectors
from qtl.data.tree import Shape, Tree
from qtl.errors import require, require_choice, require_whole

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

SENTIMENTS = ("negative", "neutral", "positive")
MOODS = {"happy": 1, "cheerful": 1, "tired": -1, "weary": -1}
ACTIONS = {word: 1 if verb.family == "move" else -1 for verb in VERBS for word in verb.synonyms}


class Scene(NamedTuple):
    agent: Meaning
    quality: Meaning | None
    action: Meaning
    other: Meaning
    negated: bool


class Sentence(NamedTuple):
    text: str
    trees: dict[Shape, Tree]


class Example(NamedTuple):
    sentences: tuple[Sentence, ...]
    target: float | str


class Exercise(NamedTuple):
    draw: Callable[[Random], Example]
    labels: tuple[str, ...] = ()
    label_nodes: Callable[[Tree], tuple[int, ...]] | None = None
    most: int = 3 * MAX_PAIRS  # examples, well below the number that the grammar can write


@dataclass(frozen=True)
class Demo(Source):
    """Seeded synthetic examples, with both shapes of tree and word vectors."""

    name = "demo"

    train_pairs: int = 400
    dev_pairs: int = 100
    test_pairs: int = 200
    width: int = 24
    seed: int = 0
    task: str = "relatedness"

    def __post_init__(self) -> None:
        for key in ("train_pairs", "dev_pairs", "test_pairs"):
            require_whole(f"data.{key}", getattr(self, key), 2, MAX_PAIRS)
        require_whole("data.width", self.width, 1, 4096)
        require_choice("data.task", self.task, (*TASKS,))
        task = TASKS[self.task]
        require(
            sum(self._sizes) <= task.most,
            f"data.task={self.task} has at most {task.most:,} examples in its three splits",
        )
        if task.labels:  # another data set, which shares no table with the scored one
            object.__setattr__(self, "name", f"demo_{self.task}")

    def corpus(self) -> Corpus:
        log.info("The demo data is synthetic: its scores say nothing about real text.")
        rows = (
            (line, tuple(sentence.text for sentence in sentences), target)
            for line, (sentences, target) in enumerate(self._examples, start=1)
        )
        train, dev, test = (PairsFile.of(Path("demo"), islice(rows, n)) for n in self._sizes)
        if labels := TASKS[self.task].labels:
            return Corpus.labelled((train, dev, test), labels)
        return Corpus(train, dev, test, (1.0, 5.0))

    def has_trees(self, shape: Shape) -> bool:
        return True

    def given_trees(self, shape: Shape) -> GivenTrees:
        trees = {s.text: s.trees[shape] for example in self._examples for s in example.sentences}
        node_labels = None
        if (label_nodes := TASKS[self.task].label_nodes) and shape is Shape.BINARY:
            texts = (s.text for each in self._examples[: self.train_pairs] for s in each.sentences)
            node_labels = {text: label_nodes(trees[text]) for text in texts}
        return GivenTrees("the grammar of the synthetic demo data", trees.get, node_labels)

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

    @property
    def _sizes(self) -> tuple[int, int, int]:
        return self.train_pairs, self.dev_pairs, self.test_pairs

    @cached_property
    def _examples(self) -> list[Example]:
        """Those of all three splits. None is repeated, in either order."""
        random = Random(self.seed)
        examples: dict[frozenset[str], Example] = {}
        while len(examples) < sum(self._sizes):
            example = TASKS[self.task].draw(random)
            examples.setdefault(frozenset(s.text for s in example.sentences), example)
        return list(examples.values())


def _scored_pair(random: Random) -> Example:
    scene = _scene(random)
    retold = _retell(scene, random)
    sentences = _sentence(scene, random), _sentence(retold, random)
    score = min(5.0, max(1.0, relatedness(scene, retold) + random.uniform(-0.2, 0.2)))
    return Example(sentences, round(score, 2))


def _entailment_pair(random: Random) -> Example:
    scene = _scene(random)
    retold = random.choice((scene, scene._replace(negated=not scene.negated), _scene(random)))
    same = retold._replace(negated=scene.negated) == scene
    label = "entailment" if retold == scene else "contradiction" if same else "neutral"
    return Example((_sentence(scene, random), _sentence(retold, random)), label)


def _duplicate_pair(random: Random) -> Example:
    sentences, label = _entailment_pair(random)
    return Example(sentences, "duplicate" if label == "entailment" else "different")


def _sentiment_sentence(random: Random) -> Example:
    scene = _scene(random)._replace(quality=random.choice(ADJECTIVES))
    sentence = _sentence(scene, random)
    return Example((sentence,), SENTIMENTS[sentiment(sentence.trees[Shape.BINARY].words)])


def sentiment(phrase: Sequence[str]) -> int:
    """A place in SENTIMENTS. Being happy and moving are good, and "not" reverses the action."""
    mood, action = (sum(signs.get(word, 0) for word in phrase) for signs in (MOODS, ACTIONS))
    return 1 + int(np.sign(mood + (-action if "not" in phrase else action)))


def _node_sentiments(tree: Tree) -> tuple[int, ...]:
    phrases: list[list[str]] = [[] for _ in tree.parents]
    for node, word in enumerate(tree.words, start=1):
        while node:
            phrases[node - 1].append(word)
            node = tree.parents[node - 1]
    return tuple(map(sentiment, phrases))


TASKS = {
    "relatedness": Exercise(_scored_pair),
    "duplicates": Exercise(_duplicate_pair, ("different", "duplicate")),
    "entailment": Exercise(_entailment_pair, ("contradiction", "entailment", "neutral")),
    "sentiment": Exercise(_sentiment_sentence, SENTIMENTS, _node_sentiments, most=MAX_PAIRS),
}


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
