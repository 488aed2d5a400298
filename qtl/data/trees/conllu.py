"""Dependency trees from CoNLL-U, and from CoNLL-X, which has the same columns."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from qtl.data.tree import Tree
from qtl.data.trees.treebank import Parse, at_line, key, word
from qtl.errors import QtlError

_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")  # a word, a range of words or an empty node
_TEXT = re.compile(r"#\s*text\s*=(.*)")
_FORM, _HEAD = 1, 6


@dataclass
class _Block:
    """The lines of one sentence."""

    line: int = 0  # of the first word
    text: str = ""
    words: list[str] = field(default_factory=list)
    heads: list[int] = field(default_factory=list)
    tokens: list[str] = field(default_factory=list)  # as written: "du" for the words "de le"
    covered: int = 0  # how many words the tokens stand for

    def add(self, row: str, line: int) -> None:
        cells = [cell.strip() for cell in row.split("\t" if "\t" in row else None)]
        if len(cells) <= _HEAD or not (match := _ID.fullmatch(cells[0])):
            raise QtlError(
                f"line {line}: expected CoNLL-U (a word's number and nine more columns, separated "
                f"by tabs) or Penn brackets, but found {row[:60]!r}"
            )
        self.line = self.line or line
        number, mark, head = int(match[1]), match[2], cells[_HEAD]
        if mark == "-":
            self.tokens.append(cells[_FORM])
            self.covered = int(match[3])
        if mark:
            return
        if number != len(self.words) + 1:
            raise QtlError(
                f"line {line}: expected word {len(self.words) + 1}, but found word {number} "
                "(is a line missing, or the empty line between two sentences?)"
            )
        if not (head.isdecimal() and _ID.fullmatch(head)):
            raise QtlError(f"line {line}: the head, in column 7, is {head[:60]!r}, not a number")
        self.words.append(word(cells[_FORM]))
        self.heads.append(int(head))
        if number > self.covered:
            self.tokens.append(cells[_FORM])

    def sentence(self, last: bool) -> Parse:
        text, tokens = key(self.text), key(" ".join(self.tokens))
        with at_line(self.line):
            if last and text != tokens and text.startswith(tokens):
                raise QtlError("the words stop before the text does (is the file cut short?)")
            tree = Tree(self.words, self.heads)
        return dict.fromkeys((text or tokens, tokens, key(" ".join(self.words))), tree)


def read_conllu(lines: Sequence[str]) -> Iterator[Parse]:
    block = _Block()
    for line, row in enumerate(map(str.strip, [*lines, ""]), start=1):
        if not row:
            if block.line:
                yield block.sentence(last=line >= len(lines))
            block = _Block()
        elif not row.startswith("#"):
            block.add(row, line)
        elif text := _TEXT.match(row):
            block.text = text[1]
