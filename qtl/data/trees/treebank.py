"""What the readers of CoNLL-U and Penn files share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from unicodedata import normalize

from qtl.data.tree import Tree
from qtl.data.trees.tokens import plain
from qtl.errors import QtlError

Parse = dict[str, Tree]  # the tree, under the `key` of each way in which its text may be written

_ESCAPES = {
    **{"-LRB-": "(", "-RRB-": ")", "-LSB-": "[", "-RSB-": "]", "-LCB-": "{", "-RCB-": "}"},
    **{r"\/": "/", r"\*": "*"},
}
_ESCAPE = re.compile("|".join(map(re.escape, _ESCAPES)))
_PENN_MARKS = str.maketrans({'"': "''", "`": "'", "«": "''", "»": "''", "–": "--", "—": "--"})


def word(token: str) -> str:
    """The word that a treebank's token stands for, as word vectors spell it."""
    return normalize("NFC", _ESCAPE.sub(lambda escape: _ESCAPES[escape[0]], token))


def key(text: str) -> str:
    """What is left of a text without its spaces, escapes and styles of quotes and dashes."""
    return "".join(plain(word(text)).split()).translate(_PENN_MARKS)


@contextmanager
def at_line(line: int) -> Iterator[None]:
    """Name the line in errors; the caller adds the file."""
    try:
        yield
    except QtlError as error:
        raise QtlError(f"line {line}: {error}") from None
