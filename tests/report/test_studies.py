"""The reports beyond the study's, from made-up runs with known differences."""

import random
from pathlib import Path

import pandas as pd
import pytest

from qtl.errors import QtlError
from qtl.report.build import build, rebuild
from qtl.report.studies.any_text import BANKING77, DOMAINS, TYPOS
from qtl.report.studies.tasks import CELLS


def add_seeds(history, score, seeds=5, changed="", **fields):
    """A seed moves every score alike, by far more than the differences that pairing must find."""
    draws = random.Random(f"{changed}{fields}")
    for seed in range(seeds):
        noisy = score + 0.01 * seed + draws.gauss(0, 0.0002) * (seed % 2 or -1)
        history.add(noisy, seed=seed, changed=changed.format(seed=seed), **fields)


def report(history, name):
    """Its page and its figures, once runs.csv has been seen to rebuild every file."""
    build(history.frame, name, out=Path("built"))
    rebuild(Path("built/runs.csv"), out=Path("rebuilt"))
    built = {path.name: path.read_bytes() for path in Path("built").iterdir()}
    assert set(built) == {
        "runs.csv",
        *(f"{name}.{kind}" for kind in ["md", "tex", "csv", "png", "pdf"]),
    }
    assert built == {path.name: path.read_bytes() for path in Path("rebuilt").iterdir()}
    return built[f"{name}.md"].decode(), pd.read_csv(f"built/{name}.csv")


def test_ablations_open_with_five_findings_from_paired_seeds(history):
    add_seeds(history, 0.1, changed="quant.group=30 recipe.epochs=1")  # an earlier trial
    add_seeds(history, 0.80, quant="none")
    add_seeds(history, 0.79)
    add_seeds(history, 0.796, quant="none", changed="quant_for.W=bwn")
    add_seeds(history, 0.80, quant="none", changed="quant_for.U=bwn")
    add_seeds(history, 0.792, changed="quant.group=30")
    add_seeds(history, 0.1, changed="activations.bits=4 quant.group=30")  # not one at a time
    add_seeds(history, 0.77, changed="activations.bits=4")
    add_seeds(history, 0.785, changed="quant_for.head=lsq4", seeds=1)
    add_seeds(history, 0.795, changed="recipe.init=float/{seed}")
    add_seeds(history, 0.75, quant="none", model="bag")
    add_seeds(history, 0.78, model="gru")
    page, figures = report(history, "ablations")

    matrices, groups, bits, warm, cells, blank = page.splitlines()[2:8]
    assert "quant_for.U=bwn is within the noise" in matrices
    assert "quant_for.W=bwn costs 0.00" in matrices
    assert "quant.group=30 gains 0.00" in groups
    assert "quant_for.head=lsq4 has too few seeds" in bits
    assert "recipe.init=RUN gains" in warm
    assert "model=bag costs" in cells
    assert not blank
    expected = [0, 0, -0.004, -0.01, 0.002, -0.02, -0.005, 0.005, -0.05, -0.01]
    assert list(figures["test_difference"]) == pytest.approx(expected, abs=0.001)


def test_a_report_with_none_of_its_runs_says_so(history):
    history.add(data="demo")
    for name in ("ablations", "any-text", "tasks"):
        with pytest.raises(QtlError, match="1 with choices outside this report"):
            build(history.frame, name)


def test_tasks_say_where_one_bit_is_free(history):
    add_seeds(history, 0.1, data="sst", metric="accuracy")  # other settings, asked for earlier
    for data, score, cost in [("sick_entailment", 0.8, 0), ("sst", 0.5, 0.02)]:
        for quant, layernorm in CELLS[:-1]:
            cell = {"quant": quant, "layernorm": layernorm, "recipe": "tuned", "metric": "accuracy"}
            add_seeds(history, score - cost * (quant != "none"), seeds=3, data=data, **cell)
    add_seeds(history, 0.7, data="stsb")
    add_seeds(history, 0.1, data="stsb", changed="quant_for.U=twn")  # which is no longer BWN
    add_seeds(history, 0.2, data="sst", metric="accuracy", model="gru")  # which fills one cell
    page, figures = report(history, "tasks")

    entailment, stsb, sst = page.splitlines()[2:5]
    assert "is free" in entailment
    assert "too few seeds" in stsb
    assert "costs 0.02" in sst or "costs 0.019" in sst
    assert "free" not in stsb + sst
    assert all(fact in page for fact in ["0.846: SemEval", "data=sst model=childsum recipe=tuned"])
    bwn = figures.query("quant == 'bwn' and layernorm == 'off'").set_index("data")["test"]
    assert dict(bwn) == pytest.approx(
        {"sick_entailment": 0.81, "stsb": 0.72, "sst": 0.49}, abs=1e-3
    )


def test_any_text_says_where_wordllama_wins_and_what_the_parts_add(history):
    def add(score, size, changed="readout=residual", **fields):
        metrics = {DOMAINS: score - 0.03, BANKING77: score + 0.07, "file_bytes": size}
        metrics[TYPOS] = 0.99 - size / 1e9
        add_seeds(history, score, data="stsb", changed=changed, metrics=metrics, **fields)

    add(0.5, 990_000, "readout=residual recipe.lr=9")
    add(0.79, 990_000)
    add(0.75, 190_000, "readout=residual vectors.pieces=5000")
    add(0.78, 950_000, model="bag", quant="none")
    add(0.70, 990_000, "")
    add(0.80, 990_000, "readout=residual recipe.extra_pairs=taught.tsv")
    add(0.80, 16_000_000, "", model="wordllama", seeds=1)
    add_seeds(history, 0.6, data="stsb")  # not scored on other text
    page, figures = report(history, "any-text")

    names = ["small", "small, model=bag", "small, readout=root", "small, with a teacher", "tiny"]
    assert list(figures["name"]) == [*names, "WordLlama"]
    assert list(figures["domains_pearson"]) == [0.76, 0.75, 0.67, 0.77, 0.72, 0.77]
    small = page.splitlines()[3]
    assert small.startswith("- **small** is 16 times smaller. It wins on STS-B test (by 0.0")
    assert small.endswith("WordLlama wins on Domains (by 0.0100), Banking77 (by 0.0100).")
    assert "-0.0900 (-0.0900 to -0.0900)" in page


def test_the_frontier_s_budgets_are_won_on_dev(history):
    for changed, score, dev in [("recipe.lr=1", 0.80, 0.86), ("recipe.lr=2", 0.82, 0.85)]:
        metrics = {"best_dev_pearson": dev, "file_bytes": 150_000}
        add_seeds(history, score, recipe="tuned", changed=changed, metrics=metrics)
    add_seeds(history, 0.9, recipe="tuned", metrics={"file_bytes": 200_001})
    add_seeds(history, 0.9, seeds=1, recipe="tuned", quant="bc", metrics={"file_bytes": 1})
    page, _ = report(history, "frontier")
    best, blank = page.splitlines()[6:8]
    cells = [cell.strip() for cell in best.split("|")[1:-1]]
    assert (cells[:5], blank) == (["200,000", "no", "3", "5", "0.8600"], "")
