"""Made-up runs, in the frame that the tracker returns."""

import itertools
import random

import pandas as pd
import pytest

from qtl.report.studies.study.published import published

MATRICES = {"paper": "frozen", "ptq": "quantized_after"}
BITS = {"none": 32, "tc": 2, "twn": 2}


class History:
    """Each run added is newer than those before it."""

    def __init__(self):
        self.rows = []

    def add(self, score=0.8, *, metric="pearson", params=(), metrics=(), **fields):
        choices = {"data": "sick", "model": "childsum", "quant": "bwn", "layernorm": "off"}
        choices |= {"recipe": "standard", "trees": "given", "seed": 0}
        choices = {key: fields.pop(key, default) for key, default in choices.items()}
        params = {
            **choices,
            "model.hidden": 150,
            "recipe.epochs": 10,
            "recipe.matrices": MATRICES.get(choices["recipe"], "trained"),
            "vectors.bits": 32,
            **dict(params),
        }
        codes = 33_750 * BITS.get(choices["quant"], 1)
        parts = {"codes": codes, "scales": 2_400 if choices["layernorm"] == "off" else 7_200}
        parts |= {"head": 30_600, "vectors": 90_450 * params["vectors.bits"]}
        parts |= {"vocabulary": 17_000, "header": 1_500}
        others = {"spearman": score - 0.06, "pearson_unseen": score - 0.02, "mse": 1 - score**2}
        others = others if metric == "pearson" else {"macro_f1": score - 0.1}
        metrics = {
            f"test_{metric}": score,
            f"best_dev_{metric}": score - 0.01,
            "test_loss": (1 - score) / 2,
            **{f"test_{name}": value for name, value in others.items()},
            "cell_bits": 8 * codes + 19_200,
            "file_bytes": sum(parts.values()),
            **{f"bytes_{part}": size for part, size in parts.items()},
            **dict(metrics),
        }
        number = len(self.rows)
        digest = f"{choices['data']}-{choices['model']}-{choices['trees']}"
        row = {"run_id": f"a{number:031x}", "status": "FINISHED", "deleted": False}
        row |= {"start_time": number, "sweep": "one", "signature": f"s{number}", "changed": ""}
        row |= {"last_asked": number, "sweeps": fields.get("sweep", "one")}
        row |= {"code": "c0de", "data_digest": digest, "inputs": digest} | fields
        row |= {f"params.{key}": str(value) for key, value in params.items()}
        self.rows.append(row | {f"metrics.{key}": float(value) for key, value in metrics.items()})
        return row["run_id"]

    def ask_again(self, run_id, sweep):
        """As a sweep does that skips the run."""
        (row,) = [row for row in self.rows if row["run_id"] == run_id]
        row |= {"last_asked": len(self.rows), "sweeps": f"{row['sweeps']} {sweep}"}

    def add_study(self, seeds=3, noise=0.002, pearson=None, **fields):
        """The whole grid, scoring `pearson(cell, recipe)`: by default, the published figure."""
        figures = published()["pearson"]
        draws = random.Random(0)
        for seed, cell, recipe in itertools.product(
            range(seeds), figures.index, ["paper", "standard"]
        ):
            if cell[1] != "none" or recipe == "standard":
                score = pearson(cell, recipe) if pearson else figures[cell]
                choices = dict(zip(figures.index.names, cell, strict=True), recipe=recipe)
                self.add(score + draws.gauss(0, noise), seed=seed, **choices, **fields)

    @property
    def frame(self):
        return pd.DataFrame(self.rows[::-1])


@pytest.fixture
def history(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return History()
