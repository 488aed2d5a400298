"""Made-up runs, in the frame that the tracker returns."""

import itertools
import random

import pandas as pd
import pytest

from qtl.report.published import published

MATRICES = {"paper": "frozen", "ptq": "quantized_after"}
BITS = {"none": 32, "tc": 2, "twn": 2}


class History:
    """Each run added is newer than those before it."""

    def __init__(self):
        self.rows = []

    def add(self, pearson=0.8, *, params=(), metrics=(), **fields):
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
        metrics = {
            "test_pearson": pearson,
            "test_spearman": pearson - 0.06,
            "test_pearson_unseen": pearson - 0.02,
            "test_loss": (1 - pearson) / 2,
            "test_mse": 1 - pearson**2,
            "best_dev_pearson": pearson - 0.01,
            "cell_bits": 8 * codes + 19_200,
            "file_bytes": sum(parts.values()),
            **{f"bytes_{part}": size for part, size in parts.items()},
            **dict(metrics),
        }
        number = len(self.rows)
        digest = f"{choices['data']}-{choices['model']}-{choices['trees']}"
        row = {"run_id": f"a{number:031x}", "status": "FINISHED", "deleted": False}
        row |= {"start_time": number, "sweep": "one", "signature": f"s{number}", "changed": ""}
        row |= {"code": "c0de", "data_digest": digest, "inputs": digest} | fields
        row |= {f"params.{key}": str(value) for key, value in params.items()}
        self.rows.append(row | {f"metrics.{key}": float(value) for key, value in metrics.items()})
        return row["run_id"]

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
