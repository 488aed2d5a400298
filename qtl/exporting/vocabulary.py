"""The vocabulary and its vectors, sorted for the search in `templates/vocabulary.c`."""

import numpy as np

from qtl.data.pieces import MAX_PIECE_BYTES, Splitter
from qtl.exporting.arrays import Arrays
from qtl.runtime.bits import even_levels
from qtl.runtime.contents import Contents

BLOCK = 16  # entries between two that are spelled in full


def add_vocabulary(contents: Contents, arrays: Arrays, longest_word: int) -> dict[str, int]:
    """Add its arrays, and return the sizes that the template asks for."""
    words, tensors = contents.vocabulary.words, contents.tensors
    if contents.header.vocabulary == "pieces":
        rows, longest = Splitter(words).rows, MAX_PIECE_BYTES
    else:
        rows, longest = {word.encode(): n for n, word in enumerate(words, start=1)}, longest_word
    entries = sorted(entry for entry in rows if len(entry) <= longest)

    spelled, blocks = bytearray(), []
    for place, entry in enumerate(entries):
        if place % BLOCK:
            shared = max(n for n in range(16) if entry[:n] == entries[place - 1][:n])
        else:
            shared = 0
            blocks.append(len(spelled))
        rest = len(entry) - shared
        spelled.append(shared << 4 | min(rest, 15))
        spelled += (rest.to_bytes(2) if rest >= 15 else b"") + entry[shared:]
    arrays.add("entries", spelled, np.uint8)
    arrays.add("entry_blocks", blocks, np.uint32)

    order, bits = [rows[entry] for entry in entries], 32
    if "vectors.values" in tensors:
        arrays.add("vectors", tensors["vectors.values"][order], np.float32)
    else:
        bits, scales = tensors["vectors.codes"].shape[1], tensors["vectors.scales"][order]
        arrays.add("vector_levels", even_levels(tensors["vectors.factors"]), np.float32)
        arrays.add("vector_mean", tensors["vectors.mean"], np.float32)
        arrays.add("vector_scales", scales.astype(np.float16).view(np.uint16), np.uint16)
        arrays.add("vector_codes", tensors["vectors.codes"][order], np.uint8)
    return {"entries": len(entries), "block": BLOCK, "bits": bits}
