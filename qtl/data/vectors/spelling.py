"""A tokenizer's tokens, respelled as the entries that `qtl.data.pieces` matches."""

import json
import re
from collections.abc import Iterable
from unicodedata import east_asian_width

from tokenizers import Tokenizer

from qtl.data.pieces import ALWAYS_KEPT, BYTE_ENTRIES, MAX_PIECE_BYTES, WORD_START, lower
from qtl.data.trees import tokenize
from qtl.errors import require

_BYTE_TOKEN = re.compile(r"<0x([0-9A-F]{2})>")
# Byte-level BPE writes a byte that has a visible character as that, and the rest from U+0100 on.
_VISIBLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
_BYTE_LEVEL = {chr(byte): byte for byte in _VISIBLE} | {
    chr(256 + place): byte for place, byte in enumerate(sorted(set(range(256)) - set(_VISIBLE)))
}


class Spelling:
    """How a WordPiece, BPE or Unigram tokenizer writes the starts of words, and bytes."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        described = json.loads(tokenizer.to_str())
        model = described["model"]
        require(
            model["type"] != "WordLevel" and not model.get("end_of_word_suffix"),
            "vectors.path has a tokenizer of whole words, or one that marks the ends of words. "
            "Pieces need WordPiece, BPE or Unigram, with marks at the start.",
        )
        self._tokenizer = tokenizer
        self._inner_prefix: str = model.get("continuing_subword_prefix") or ""
        self._byte_level = '"ByteLevel"' in json.dumps(described["pre_tokenizer"])
        self._special = {token["id"] for token in described["added_tokens"] if token["special"]}
        self._special |= {model.get("unk_id"), tokenizer.token_to_id(model.get("unk_token") or "")}

    def entries(self) -> dict[str, int]:
        """Each entry that a word in lower case can contain, and the id of its token."""
        ids = self._tokenizer.get_vocab()
        entries: dict[str, int] = {}
        # Bytes come last: where a character has its own token, that is the one that was trained.
        for token in sorted(ids, key=lambda token: (token.startswith("<0x"), ids[token])):
            if (id := ids[token]) not in self._special and can_match(entry := self._entry(token)):
                entries.setdefault(entry, id)
        # WordPiece sets punctuation and Chinese characters apart, so it knows them only as words.
        for entry, id in list(entries.items()) if self._inner_prefix else []:
            if len(entry) == 2 and entry[0] == WORD_START:
                if is_wide(entry[1]) or not entry[1].isalnum():
                    entries[entry[1]] = id
                entries.setdefault(entry[1], id)
        return entries

    def ids(self, words: Iterable[str]) -> list[list[int]]:
        """The tokenizer's own split of each word; empty where a part of it is unknown."""
        texts = [" " * self._byte_level + word for word in words]
        splits = (self._tokenizer.encode(text, add_special_tokens=False).ids for text in texts)
        return [ids if self._special.isdisjoint(ids) else [] for ids in splits]

    def _entry(self, token: str) -> str:
        if byte := _BYTE_TOKEN.fullmatch(token):
            return BYTE_ENTRIES[int(byte[1], 16)]
        if self._byte_level and all(char in _BYTE_LEVEL for char in token):
            raw = bytes(map(_BYTE_LEVEL.__getitem__, token))
            if len(raw) == 1 and raw != b" ":
                return BYTE_ENTRIES[raw[0]]
            text = raw.decode(errors="replace")
            return "" if "\ufffd" in text else text.replace(" ", WORD_START)
        if not self._inner_prefix:
            return token
        inner = token.removeprefix(self._inner_prefix)
        return inner if inner and inner != token else WORD_START + token


def can_match(entry: str) -> bool:
    """Whether the entry can be part of one word in lower case."""
    text = entry.removeprefix(WORD_START)
    if entry == WORD_START or _BYTE_TOKEN.fullmatch(entry):
        return entry in ALWAYS_KEPT
    return (
        text == lower(text)
        and text.isprintable()
        and WORD_START not in text
        and len(entry.encode()) <= MAX_PIECE_BYTES
        and (text.isalpha() or tokenize(text) == [text])
    )


def is_wide(char: str) -> bool:
    """True in Chinese, Japanese and Korean, and for emoji."""
    return east_asian_width(char) == "W"
