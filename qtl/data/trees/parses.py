"""Given trees: files of parses, matched to sentences by their text."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path

from qtl.data.tree import Shape, Tree
from qtl.data.trees.build import join
from qtl.data.trees.conllu import read_conllu
from qtl.data.trees.penn import read_penn
from qtl.data.trees.tokens import tokenize
from qtl.data.trees.treebank import Parse, key
from qtl.errors import QtlError, require

_FORMATS = {Shape.DEPENDENCY: ("CoNLL-U", read_conllu), Shape.BINARY: ("Penn brackets", read_penn)}


class Parses:
    """The trees of one shape in these files. A list may hold files of both formats."""

    def __init__(self, paths: Iterable[Path | str], shape: Shape) -> None:
        self._shape = shape
        self._trees: dict[str, dict[tuple[str, ...], Tree]] = {}  # by key, then by words
        self._neighbours: set[tuple[str, str]] = set()
        paths = [Path(path).expanduser() for path in paths]
        before: Parse = {}
        for sentence in (sentence for path in paths for sentence in _read(path, shape)):
            for text, tree in sentence.items():
                self._trees.setdefault(text, {}).setdefault(tree.words, tree)
            self._neighbours.update(product(before, sentence))
            before = sentence
        require(
            self._trees,
            f"this cell needs {shape} trees, from files of {_FORMATS[shape][0]}, and there are "
            f"none among the parses given ({', '.join(map(str, paths)) or 'no files'})",
        )
        self._longest = max(map(len, self._trees))

    def tree(self, text: str) -> Tree | None:
        """The tree of this text, or the joined trees of the consecutive sentences that spell it."""
        whole = key(text)
        if trees := self._trees.get(whole):
            first = next(iter(trees.values()))
            # "no table" and "notable" share a key.
            return first if len(trees) == 1 else trees.get(tuple(tokenize(text)), first)
        if run := self._run(whole):
            return join([next(iter(self._trees[part].values())) for part in run], self._shape)
        return None

    def _run(self, whole: str) -> list[str] | None:
        runs: dict[int, list[str]] = {0: []}  # that spell the text up to each place
        for start in range(len(whole)):
            if (run := runs.pop(start, None)) is None:
                continue
            for end in range(start + 1, min(len(whole), start + self._longest) + 1):
                part = whole[start:end]
                if (run[-1], part) in self._neighbours if run else part in self._trees:
                    runs.setdefault(end, [*run, part])
        return runs.get(len(whole))


def _read(path: Path, shape: Shape) -> Iterator[Parse]:
    from qtl.data.text import read_text  # needs a library that scoring does without

    lines = re.split(r"\r?\r?\n|\r", read_text(path))
    first = next((row for row in map(str.strip, lines) if row and row[0] != "#"), "")
    require(first, f"{path} holds no trees")
    # A file that starts like neither format goes to this shape's reader, for its error.
    starts = {Shape.BINARY: first[0] == "(", Shape.DEPENDENCY: first[0].isdecimal()}
    if starts[shape] or not any(starts.values()):
        try:
            yield from _FORMATS[shape][1](lines)
        except QtlError as error:
            raise QtlError(f"{path}, {error}") from None
