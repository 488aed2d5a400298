"""The usual names of columns, as `plain` spells them."""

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


def plain(name: object) -> str:
    """The name in lower case, with nothing but its letters and digits."""
    return re.sub(r"[\W_]", "", str(name)).casefold() or str(name)


def usual_sentences(names: Collection[str], count: int) -> tuple[str, ...] | None:
    """Those of these plain names that usually hold an example's one or two sentences."""
    usual = _PAIRS if count == 2 else [(name,) for name in _SINGLES]
    return next((found for found in usual if all(name in names for name in found)), None)
