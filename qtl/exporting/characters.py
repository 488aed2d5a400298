"""What Python knows of each character, as the sorted tables that `templates/characters.c` reads.

A row is a few 32-bit words, of which the first has a code point above 11 bits of other data.
"""

import sys
import unicodedata
from collections.abc import Callable
from functools import cache

from qtl.data.trees.tokens import PLAIN, is_mark, is_punctuation

Table = list[tuple[int, ...]]

_LONGEST_RUN = 1023


@cache
def for_text() -> dict[str, Table]:
    """What `tokenize` needs: the kinds of character, normal form C, and plain quotes."""
    pairs = {char: parts for char in _assigned() if (parts := _decomposition(char))}
    accents = ["\0", *sorted({parts[1] for parts in pairs.values() if len(parts) == 2})]
    composed = {char for char in pairs if unicodedata.is_normalized("NFC", char)}
    seconds = {pairs[char][1] for char in composed}

    def traits(char: str) -> int:
        in_word = char.isalnum() or char == "_" or is_mark(char)
        kind = 3 if char.isdecimal() else 2 if in_word else char.isspace()
        return unicodedata.combining(char) << 3 | (char in seconds) << 2 | kind

    return {
        "traits": _ranges(traits),
        "accents": [(ord(accent),) for accent in accents],
        "pairs": [
            (
                ord(char) << 11 | accents.index(parts[1:] or "\0") << 1 | (char in composed),
                ord(parts[0]),
            )
            for char, parts in pairs.items()
        ],
        "plain": mapping(lambda char: char.translate(PLAIN)),
    }


@cache
def roles() -> Table:
    """Punctuation, the characters that make a Σ after them final, and those that it looks past."""

    def role(char: str) -> int:
        cased, after_cased = (f"{before}{char}Σ".lower()[-1] == "ς" for before in ("", "A"))
        return is_punctuation(char) | cased << 1 | (after_cased and not cased) << 2

    return _ranges(role)


@cache
def _assigned() -> list[str]:
    everything = map(chr, range(sys.maxunicode + 1))
    return [char for char in everything if unicodedata.category(char) not in ("Cn", "Co", "Cs")]


def _decomposition(char: str) -> str:
    """One step of the canonical one. Hangul's is computed, and not listed."""
    parts = unicodedata.decomposition(char)
    if "<" in parts or "가" <= char <= "힣":
        return ""
    return "".join(chr(int(part, 16)) for part in parts.split())


def _ranges(data: Callable[[str], int]) -> Table:
    """A row wherever the data changes. Characters that are not assigned have none."""
    values = {0: 0} | {ord(char): value for char in _assigned() if (value := data(char))}
    edges = sorted({*values, *(code + 1 for code in values)})
    return [(n << 11 | values.get(n, 0),) for n in edges if values.get(n) != values.get(n - 1)]


@cache
def mapping(change: Callable[[str], str]) -> Table:
    """Rows of: the first of a run, with its length and its step less 1; and what the first becomes.

    That is up to three characters. Along the run, the first of those rises as the character does.
    """
    runs: list[list[int]] = []
    for char in _assigned():
        if (new := change(char)) != char:
            code, (head, *rest) = ord(char), map(ord, new.ljust(3, "\0"))
            first, length, step, *becomes = runs[-1] if runs else (0, 0, 0)
            gap = code - (first + (length - 1) * step)
            alike = becomes == [head - (code - first), *rest] and length < _LONGEST_RUN
            if alike and (gap == step or (length, gap) == (1, 2)):
                runs[-1][1:3] = length + 1, gap
            else:
                runs.append([code, 1, 1, head, *rest])
    return [(first << 11 | length << 1 | step - 1, *rest) for first, length, step, *rest in runs]
