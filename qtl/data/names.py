"""The usual names of columns, as `plain_name` spells them."""

import re
from collections.abc import Collection

_PAIRS = [
    *(
        (stem + first, stem + second)
        for stem in ("sentence", "sent", "text", "question", "phrase", "s", "q", "")
        for first, second in ("12", "ab", ("one", "two"), ("left", "right"))
        if stem or not first.isdigit()
    ),
    ("firstsentence", "secondsentence"),
    ("first", "second"),
    ("premise", "hypothesis"),
    ("source", "target"),
]
_SINGLES = ["sentence", "text", "phrase", "question", "utterance", "review", "tweet", "comment"]
IDS = ("pairid", "id", "idx", "index")

_SCORE = {"score", "relatedness", "relatednessscore", "similarity", "similarityscore", "sim"}
_GOLD = {"gold", "goldscore", "rating", "label", "labels", "y"}
_LABEL = {"goldlabel", "entailmentjudgment", "entailmentlabel"}
_CLASS = {"category", "class", "intent", "sentiment", "emotion", "topic"}
_TARGETS = {  # by task; a name of an earlier kind wins
    "scores": [_SCORE, _GOLD, {"isduplicate"}],
    "labels": [{"label", "labels"}, _LABEL, {"isduplicate"}, _CLASS, _GOLD, _SCORE],
    None: [_SCORE, _GOLD, {"isduplicate"}, _LABEL, _CLASS],
}


def plain_name(name: object) -> str:
    """The name in lower case, with nothing but its letters and digits."""
    return re.sub(r"[\W_]", "", str(name)).casefold() or str(name)


def usual_sentences(names: Collection[str], count: int) -> tuple[str, ...] | None:
    """Those of these plain names that usually hold an example's one or two sentences."""
    usual = _PAIRS if count == 2 else [(name,) for name in _SINGLES]
    return next((found for found in usual if all(name in names for name in found)), None)


def usual_targets(names: Collection[str], task: str | None) -> Collection[str]:
    """The likeliest kind of name for the column of scores or labels that is among these."""
    return next((kind for kind in _TARGETS[task] if kind.intersection(names)), ())


def is_split(name: str) -> bool:
    return name.endswith(("split", "set")) or name in ("partition", "fold", "part")
