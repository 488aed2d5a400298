"""The rule that splits a word into pieces. It works on UTF-8 bytes, so any text has a split."""

from collections.abc import Iterable

WORD_START = "▁"
MAX_PIECE_BYTES = 64

# The entry that stands for each byte: a printable character is itself, and the rest are spelled.
BYTE_ENTRIES = tuple(chr(byte) if 32 < byte < 127 else f"<0x{byte:02X}>" for byte in range(256))
_SPELLED = {entry: bytes([byte]) for byte, entry in enumerate(BYTE_ENTRIES)}
# Capitals never reach the splitter, and UTF-8 has no use for the other bytes.
_UNUSED_BYTES = {*b"ABCDEFGHIJKLMNOPQRSTUVWXYZ", 0xC0, 0xC1, *range(0xF5, 0x100)}
ALWAYS_KEPT = (WORD_START, *(e for byte, e in enumerate(BYTE_ENTRIES) if byte not in _UNUSED_BYTES))


def lower(text: str) -> str:
    """Lower case, a character at a time: `str.lower` alone looks at the neighbours of a Σ."""
    return text.replace("Σ", "σ").lower()


class Splitter:
    """Greedy longest match over these entries, which are numbered from 1."""

    def __init__(self, entries: Iterable[str]) -> None:
        self.rows = {
            _SPELLED.get(entry) or entry.encode(): row for row, entry in enumerate(entries, start=1)
        }
        self._longest = {  # the length of the longest entry that starts with these two bytes
            piece[:2]: min(len(piece), MAX_PIECE_BYTES) for piece in sorted(self.rows, key=len)
        }

    def match(self, text: str) -> tuple[int, ...]:
        """Take the longest entry that starts the text, and so on. A byte without one gives 0."""
        encoded, find = text.encode("utf-8", "surrogatepass"), self.rows.get
        if len(encoded) <= MAX_PIECE_BYTES and (row := find(encoded, 0)):  # as most words are
            return (row,)
        rows, start = [], 0
        while start < len(encoded):
            piece = encoded[start : start + self._longest.get(encoded[start : start + 2], 1)]
            while not (row := find(piece, 0)) and len(piece) > 1:
                piece = piece[:-1]
            rows.append(row)
            start += len(piece)
        return tuple(rows)
