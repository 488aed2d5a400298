"""Text to words, split as GloVe's were: punctuation apart, `is n't`, `man 's`, `can not`.

Exported C follows the same rules, in `exporting/templates/tokens.c`, and takes the lists from here.
"""

import re
import string
import unicodedata

# Typographic marks become the plain ones that word vectors know; invisible ones go.
PLAIN = str.maketrans(
    dict.fromkeys("‘’", "'")
    | dict.fromkeys("“”„", '"')
    | dict.fromkeys("\u2010\u2011", "-")
    | dict.fromkeys("\u00ad\u200e\u200f\u2060\ufe0f\ufeff", "")
    | {"…": "...", "\u200b": " "}
)
ABBREVIATIONS = (
    "mr",
    "mrs",
    "ms",
    "dr",
    "prof",
    "jr",
    "sr",
    "st",
    "vs",
    "etc",
    "inc",
    "corp",
    "ltd",
)
CLITICS = "n't", "'s", "'m", "'d", "'re", "'ve", "'ll"
JOINERS = "-'./&@·״"
_LIKE_ASCII = "İıſ"  # to IGNORECASE, but not to `str.lower`
_SPECIAL = {*ABBREVIATIONS, "cannot"}
_CLITIC = rf"(?:{'|'.join(CLITICS)})\b"
_TOKEN = re.compile(
    rf"""
      https?://\S*[\w/]
    | (?:[a-z]\.){{2,}}(?!\w)                               # U.S.  p.m.
    | (?:{"|".join(ABBREVIATIONS)})\.(?!\w)
    | can(?=not\b)
    | {_CLITIC}
    | \w(?:[^\Wn]++                                         # no clitic starts with these
        |(?!{_CLITIC})(?:n|[{JOINERS}]\w|(?<=\d)[,:]\d))*+  # t-shirt  o'clock  1,000.5
    | \.{{2,}} | -{{2,}} | `` | ''
    | \S
    """,
    re.VERBOSE | re.IGNORECASE,
)


def plain(text: str) -> str:
    """The text with plain quotes and composed accents."""
    return text if text.isascii() else unicodedata.normalize("NFC", text.translate(PLAIN))


def tokenize(text: str) -> list[str]:
    """The words and punctuation of a text in any script that is written with spaces."""
    words = []
    for chunk in plain(text).split():
        if chunk.isalnum() and (len(chunk) != 6 or chunk.lower() != "cannot"):
            words.append(chunk)
        elif (
            chunk[-1] in ".,?!" and (word := chunk[:-1]).isalnum() and word.lower() not in _SPECIAL
        ):
            words += word, chunk[-1]
        elif chunk.isascii():
            words += _TOKEN.findall(chunk)
        else:
            masked = "".join("ª" if is_mark(c) or c in _LIKE_ASCII else c for c in chunk)
            words += (chunk[token.start() : token.end()] for token in _TOKEN.finditer(masked))
    return words


def is_mark(char: str) -> bool:
    r"""Combining marks and joiners belong to their word, but `\w` misses them: mask them first."""
    return unicodedata.category(char) in ("Mn", "Mc", "Me", "Cf")


def is_punctuation(word: str) -> bool:
    """Whether a token is nothing but punctuation marks. An emoji is a word."""
    return not word.isalnum() and all(
        char in string.punctuation or unicodedata.category(char)[0] == "P" for char in word
    )


def sentence_key(text: str) -> str:
    """Equal for texts that differ only in spacing, letter case or the style of their quotes."""
    return "".join(tokenize(text)).casefold()
