"""A user's training, dev and test examples, and keeping them apart."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from qtl.data.pairs import PairsFile
from qtl.data.source import SPLITS
from qtl.data.trees import sentence_key
from qtl.errors import require

log = logging.getLogger(__name__)

HELD_OUT_SHARE = 0.1
MIN_EXAMPLES = 2  # of a split: a correlation needs two
SPLIT_SEED = 0


def make_splits(files: Mapping[str, PairsFile]) -> dict[str, PairsFile]:
    """Each split: from its own file, or the training file's split column, or else cut from it."""
    splits = {split: _own_rows(file, split) for split, file in files.items()}
    marked = files["train"]
    for split in SPLITS[1:]:
        if splits["train"] is not marked and (count := marked.splits.count(split)):
            if split not in files or files[split].path != marked.path:
                use = f"give way to {files[split].path}" if split in files else "are that split"
                log.info("%s: the %d rows marked as %s %s.", marked.path, count, split, use)
            splits.setdefault(split, _own_rows(marked, split))

    keys = _keys(splits["train"])
    known = set(keys)
    for split in SPLITS[1:]:
        if split in splits:
            _check_overlap(splits[split], split, known)
    if missing := [split for split in SPLITS if split not in splits]:
        splits |= _hold_out(splits["train"], keys, missing)
    for split, part in splits.items():
        require(
            len(part) >= MIN_EXAMPLES,
            f"{part.path}: too few different {_noun(marked)}, which leaves {len(part)} for the "
            f"{split} split. Each of the three splits needs at least {MIN_EXAMPLES}.",
        )
    return {split: replace(splits[split], splits=()) for split in SPLITS}


def _own_rows(file: PairsFile, split: str) -> PairsFile:
    """All rows, unless the file's split column tells them apart."""
    if len(set(file.splits)) < 2:
        return file
    rows = [row for row, marked in enumerate(file.splits) if marked == split]
    require(rows, f"{file.path}: its split column marks no row as {split}")
    return file.select(rows)


def _keys(file: PairsFile) -> list[frozenset[str]]:
    """Equal for an example's copies, whatever their order, letter case and spacing."""
    return [frozenset(map(sentence_key, example)) for example in file.examples]


def _noun(file: PairsFile) -> str:
    return "pairs" if file.right else "sentences"


def _check_overlap(file: PairsFile, split: str, training: set[frozenset[str]]) -> None:
    count, noun = sum(key in training for key in _keys(file)), _noun(file)
    report = f"{file.path}: {count:,} of the {len(file):,} {split} {noun} are also training {noun}"
    require(
        2 * count <= len(file),
        f"{report}, so they cannot tell how the model does on new ones. Remove them, or leave the "
        f"{split} split out, and it is cut from the training file.",
    )
    log.log(logging.WARNING if count else logging.INFO, "%s.", report)


def _hold_out(
    train: PairsFile, keys: Sequence[frozenset[str]], splits: Sequence[str]
) -> dict[str, PairsFile]:
    """Cut these splits from training. Copies stay together, and each label stays in training."""
    distinct = list(dict.fromkeys(keys))
    size = max(MIN_EXAMPLES, round(HELD_OUT_SHARE * len(distinct)))
    order = np.random.RandomState(SPLIT_SEED).permutation(len(distinct))  # a frozen stream
    turn = {distinct[number]: place for place, number in enumerate(order)}
    last: dict[str, int] = {}
    for key, label in zip(keys, train.labels, strict=False):
        last[label] = max(turn[key], last.get(label, 0))
    staying = set(last.values())
    free = [key for key, place in turn.items() if place not in staying]
    homes = {
        key: split
        for place, split in enumerate(splits)
        for key in free[place * size : (place + 1) * size]
    }
    parts = {
        split: train.select([n for n, key in enumerate(keys) if homes.get(key, "train") == split])
        for split in ("train", *splits)
    }
    log.info(
        "No %s file was given, so %s is split by a fixed seed: %s %s.",
        " or ".join(splits),
        train.path,
        ", ".join(f"{len(part):,} {split}" for split, part in parts.items()),
        _noun(train),
    )
    return parts
