"""What callers pass as many examples: lists, dicts and data frames."""

from collections.abc import Iterable, Mapping, Set, Sized
from functools import lru_cache
from typing import Any

from qtl.data.names import IDS, plain_name, usual_sentences
from qtl.data.tree import Tree
from qtl.errors import QtlError, require

Sentence = str | Tree

_WANTED = {1: "a list of sentences", 2: "a list of pairs of sentences"}
_USUAL = {1: "text", 2: "sentence1 and sentence2"}


def sentences_of(examples: Any, size: int) -> list[Sentence]:
    """The sentences of examples that have `size` each, one example after another.

    An example is a sentence, a pair, or a dict. A data frame or a dict of columns has one in each
    row: to iterate over either would give the names of the columns.
    """
    if isinstance(examples, Mapping):
        examples = _rows(examples, tuple(examples), size)
    elif hasattr(examples, "columns"):
        names = getattr(examples, "column_names", examples.columns)  # Arrow's, or pandas's
        examples = _rows(examples, tuple(names), size)
    if not _holds_several(examples):
        raise QtlError(f"pass {_WANTED[size]}, not one {type(examples).__name__}")

    sentences: list[Sentence] = []
    for place, example in enumerate(examples):
        if isinstance(example, Sentence) and size == 1:
            sentences.append(example)
        elif isinstance(example, Mapping):
            sentences += (example[key] for key in _sentence_keys(tuple(example), size))
        elif _is_row(example) and len(example) == size:
            sentences.extend(example)
        else:
            length = f" of {len(example)}" if _is_row(example) else ""
            raise QtlError(
                f"pass {_WANTED[size]}: item {place} is one {type(example).__name__}{length}"
            )
    return sentences


def _holds_several(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _is_row(value: object) -> bool:
    if isinstance(value, tuple | list):
        return True
    return _holds_several(value) and isinstance(value, Sized) and not isinstance(value, Set)


def _rows(table: Any, names: tuple[object, ...], size: int) -> Iterable[tuple[Any, ...]]:
    columns = [table[name] for name in _sentence_keys(names, size)]
    require(
        all(_is_row(column) and not isinstance(column, Mapping) for column in columns)
        and len({len(column) for column in columns}) == 1,
        f"pass {_WANTED[size]}, or a dict of columns that are lists of one length",
    )
    return zip(*columns, strict=True)


@lru_cache(maxsize=16)
def _sentence_keys(keys: tuple[object, ...], size: int) -> tuple[object, ...]:
    """The keys with the usual names, or else all of them if they are as many as the sentences."""
    names = [plain_name(key) for key in keys]
    chosen = usual_sentences(names, size) or [name for name in names if name not in IDS]
    require(
        len(chosen) == size and all(names.count(name) == 1 for name in chosen),
        f"cannot tell which of {len(keys)} keys or columns to read: name the text "
        f"{_USUAL[size]}, or pass {_WANTED[size]}",
    )
    return tuple(keys[names.index(name)] for name in chosen)
