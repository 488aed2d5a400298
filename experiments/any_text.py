"""Score a sweep's models, and WordLlama, on text unlike the STS Benchmark's.

`python -m experiments.any_text [SWEEP]` adds the scores to the runs, for `--report any-text`.
"""

import argparse
import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

import qtl
from qtl.cli import command
from qtl.data.pairs import PairsFile
from qtl.data.stsb import Stsb
from qtl.data.transfer import banking77, domains
from qtl.data.typos import SHORTEST, mistyped
from qtl.data.vectors.pretrained import WORDLLAMA_CHECKSUMS, read_wordllama
from qtl.errors import require
from qtl.metrics import auc, pearson
from qtl.report.runs import SIZES, from_history
from qtl.report.selection import Selection, choose_sweep, in_sweep
from qtl.report.studies.any_text import BANKING77, DOMAINS, PEER_MODEL, TYPOS
from qtl.tracking.history import load_runs, model_file
from qtl.tracking.recording import record
from qtl.tracking.store import Store

Embed = Callable[[list[str]], NDArray[Any]]
Score = Callable[[list[tuple[str, ...]]], NDArray[Any]]

_banking77, _domains, _stsb = cache(banking77), cache(domains), cache(Stsb().corpus)


def on_other_text(score: Score, embed: Embed) -> dict[str, float]:
    known, queries = _banking77()
    cosines = _directions(embed, queries.left) @ _directions(embed, known.left).T
    found = np.array(known.labels)[cosines.argmax(axis=1)]
    return {
        DOMAINS: float(np.mean([_pearson(score, pairs) for pairs in _domains().values()])),
        BANKING77: float(np.mean(found == np.array(queries.labels))),
        TYPOS: _despite_typos(score),
    }


def measure_wordllama() -> dict[str, float]:
    """By its own code, on the package's files: its `load` would look online for the tokenizer."""
    from wordllama import Config
    from wordllama.inference import WordLlamaInference

    table, corpus = read_wordllama(), _stsb()
    embed = WordLlamaInference(table.matrix, Config.l2_supercat, table.tokenizer).embed
    score, size = partial(_cosines, embed), table.matrix.astype(np.float16).nbytes  # as it ships
    return {
        "best_dev_pearson": _pearson(score, corpus.dev),
        "test_pearson": _pearson(score, corpus.test),
        **on_other_text(score, embed),
        **dict.fromkeys(SIZES, 0) | {"file_bytes": size, "bytes_vectors": size},
    }


def record_wordllama(store: Store, sweep: str) -> None:
    """As a run of the sweep, so that MLflow and runs.csv have it beside the others."""
    metrics, signature = measure_wordllama(), WORDLLAMA_CHECKSUMS[0]
    if earlier := store.finished([signature]).get(signature):
        store.ask_again([earlier], sweep)
        store.add_metrics(earlier.run_id, metrics)
        return
    params = {"data": Stsb.name, "model": PEER_MODEL, "quant": "none", "layernorm": "off"}
    params |= {"recipe": "pretrained", "trees": "none", "vectors.bits": "16", "seed": "0"}
    tags = dict.fromkeys(["signature", "code", "data_digest"], signature)
    with record("WordLlama", params, tags | {"sweep": sweep, "sweeps": sweep}) as run:
        pass
    store.add_metrics(run.run_id, metrics)


def _despite_typos(score: Score) -> float:
    """The chance that a paraphrase with two typos scores above an unrelated pair without any."""
    test, random = _stsb().test, Random(0)
    scored = [*zip(test.examples, test.scores, strict=True)]
    paraphrases = [(a, _with_two_typos(b, random)) for (a, b), gold in scored if gold >= 4]
    scores = score([*paraphrases, *(pair for pair, gold in scored if gold <= 1)])
    return auc(np.arange(len(scores)) < len(paraphrases), scores)


def _with_two_typos(text: str, random: Random) -> str:
    """In its longest words, which are likely to matter most."""
    words = re.findall(rf"[^\W\d]{{{SHORTEST},}}", text)
    for word in sorted(dict.fromkeys(words), key=len)[-2:]:
        text = re.sub(rf"\b{word}\b", mistyped(word, random), text, count=1)
    return text


def _directions(embed: Embed, texts: Sequence[str]) -> NDArray[Any]:
    vectors = embed(list(texts))
    return np.asarray(vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def _cosines(embed: Embed, pairs: list[tuple[str, ...]]) -> NDArray[Any]:
    left, right = (_directions(embed, side) for side in zip(*pairs, strict=True))
    return np.asarray((left * right).sum(axis=1))


def _pearson(score: Score, pairs: PairsFile) -> float:
    return pearson(pairs.scores, score(pairs.examples))


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m experiments.any_text", description=__doc__)
    parser.add_argument("sweep", nargs="?", default="last")
    wanted = parser.parse_args(argv).sweep
    with command():
        runs = from_history(load_runs())
        sweep, store = choose_sweep(runs, wanted), Store.open()
        runs = Selection(runs[in_sweep(runs, sweep) & (runs["data"] == Stsb.name)]).runs
        require(len(runs), f"The sweep {sweep} has no finished run with data=stsb.")
        unscored = runs[runs.reindex(columns=[DOMAINS, BANKING77, TYPOS]).isna().any(axis=1)]
        for run_id in tqdm(unscored["run_id"], "Scoring", leave=False, disable=None):
            model = qtl.load(model_file(run_id))
            store.add_metrics(run_id, on_other_text(model.score_many, model.embed))
        record_wordllama(store, sweep)
        print(f"Scored {len(unscored)} of the sweep's models, and WordLlama.")


if __name__ == "__main__":
    main()
