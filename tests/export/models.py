"""Model files' contents without training, and text that is hard to split."""

import sys
import unicodedata
from dataclasses import replace

import numpy as np
import torch
from hypothesis import strategies as st

from qtl.data.trees import tokens
from qtl.runtime.contents import Contents, joined_words
from qtl.training.build import build
from qtl.training.export import export, round_head, table_tensors
from qtl.training.tasks import task_of

_SPECIAL = [
    *tokens.ABBREVIATIONS, *tokens.CLITICS, *tokens.JOINERS, *map(chr, tokens.PLAIN),
    *"aAnNsS.,:1٣²_`'\"-!  \t\n\x1c\x85\xa0\u2000İıſKΣςßǅﬁ😀\u200d", "cannot", "CanNot", "can",
    "http://", "HTTPS://", "U.S.", "dog", "Man", "is", "e\u0301", "\u0323", "\u0307", "\u0344",
    "ᄀ", "ᅡ", "ᆨ", "가", "ো", "\u09c7", "\u09be", "\u0958", "\u212b", "\u0f73", "ᾳ", "\u0345",
]  # fmt: skip
ASSIGNED = [
    char
    for char in map(chr, range(1, sys.maxunicode + 1))
    if unicodedata.category(char) not in ("Cn", "Co", "Cs")
]
TEXTS = st.lists(
    st.sampled_from(_SPECIAL) | st.characters(codec="utf-8", min_codepoint=1), max_size=12
).map("".join)


def awkward_text(rng):
    return "".join(rng.choices(_SPECIAL, k=rng.randint(1, 12)))


def untrained(run, threshold=None):
    """Parameters that start at one value get different ones."""
    torch.manual_seed(0)
    task = task_of(run.dataset())
    network = build(run, task).eval()
    for key, parameter in network.named_parameters():
        if not key.endswith("weight"):
            parameter.detach().add_(0.1 * torch.randn_like(parameter))
    round_head(network)
    return export(network, task, table_tensors(network.words), threshold)


def with_words(contents, words, kind="words"):
    """The same model with another vocabulary, in which every entry has a vector of its own."""
    shape = 1 + len(words), contents.header.program.inputs
    vectors = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    vectors[0] = 0
    tensors = {name: t for name, t in contents.tensors.items() if not name.startswith("vectors.")}
    tensors |= {"vectors.values": vectors, "vocabulary": joined_words(tuple(words))}
    return Contents(replace(contents.header, vocabulary=kind), tensors)
