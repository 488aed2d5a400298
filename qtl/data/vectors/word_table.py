"""From whole-word vectors and a data set's words to the table that a model keeps."""

import hashlib
import io
import json
import logging
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from itertools import compress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np
from filelock import FileLock

from qtl.cache import cache_dir
from qtl.data.atomic import write_atomically
from qtl.data.fingerprint import fingerprint
from qtl.data.source import WordVectors
from qtl.data.vectors.formats import stream_vectors
from qtl.data.vocabulary import Vocabulary
from qtl.errors import QtlError, require

log = logging.getLogger(__name__)

CACHE_VERSION = 1
MAX_UNKNOWN_SHARE = 0.9


def read_vectors(path: Path, wanted: Collection[str], extra: int = 0) -> WordVectors:
    """`stream_vectors`, once for each state of the file and set of words, even across processes."""
    key = json.dumps([CACHE_VERSION, fingerprint(path), sorted(wanted), extra])
    cached = cache_dir() / "vectors" / f"{hashlib.sha256(key.encode()).hexdigest()}.npz"
    try:
        with FileLock(cached.with_suffix(".lock")):
            with (
                suppress(OSError, ValueError, KeyError, EOFError, BadZipFile),  # absent or damaged
                cached.open("rb") as file,
            ):
                saved = np.load(file, allow_pickle=False)
                return WordVectors(json.loads(saved["words"].tobytes()), saved["matrix"])
            log.info("Reading word vectors from %s; those needed will be cached.", path)
            found = stream_vectors(path, wanted, extra)
            packed = io.BytesIO()
            words = np.frombuffer(json.dumps(found.words).encode(), np.uint8)
            np.savez(packed, words=words, matrix=found.matrix)
            write_atomically(cached, packed.getvalue())
            return found
    except OSError as error:
        raise QtlError(f"cannot use the cache ({error}); QTL_CACHE moves it") from None


def keep_used(supply: WordVectors, words: Iterable[str], extra: int) -> WordVectors:
    """The vectors that these words lead to, and the first `extra` others."""
    keep = np.isin(np.arange(1, 1 + len(supply.words)), Vocabulary(supply.words).rows(words))
    keep[np.flatnonzero(~keep)[:extra]] = True
    return WordVectors(list(compress(supply.words, keep)), supply.matrix[keep])


def check_unknown(vocabulary: Vocabulary, tokens: Counter[str], supplier: Path | str) -> None:
    """Report the share of unknown words, and refuse vectors that know almost none.

    Punctuation does not count, since the vectors of any language know it.
    """
    words = Counter({word: n for word, n in tokens.items() if any(map(str.isalnum, word))})
    words = words or tokens
    unknown = Counter({word: words[word] for word in vocabulary.unknown(words)})
    share = unknown.total() / words.total()
    shown = "Under 0.1%" if 0 < share < 0.001 else f"{share:.1%}"
    report = f"{shown} of the words in the text are unknown to {supplier}, punctuation aside"
    if unknown:
        commonest = ", ".join(repr(word[:40]) for word, _ in unknown.most_common(5))
        report += f" ({len(unknown):,} of {len(words):,} distinct words; most often {commonest})"
    require(
        share <= MAX_UNKNOWN_SHARE,
        f"{report}. Above {MAX_UNKNOWN_SHARE:.0%} the vectors must be the wrong ones, or the text "
        "is not split into words. Check vectors.path and its language; put spaces between the "
        "words of Chinese, Japanese or Thai; or leave vectors.path out and choose vectors=pieces, "
        "which reads any text as it is.",
    )
    log.info("%s.", report)
