"""Figures that others published on SICK's test split."""

from importlib.resources import files

import pandas as pd

from qtl.report.formats import Markup

TAI_PEARSON = 0.8676  # the full-precision child-sum Tree-LSTM of Tai, Socher and Manning (2015)
CELL = ["model", "quant", "layernorm"]
MODELS = {"childsum": "child-sum", "binary": "binary"}
RECIPES = {"paper": Markup("Reproduced (`paper`)"), "standard": Markup("Trained (`standard`)")}


def published() -> pd.DataFrame:
    """The 18 cells of the study's Tables I and II, in its order, with loss, pearson and mse."""
    with (files(__package__) / "published.csv").open() as file:
        return pd.read_csv(file, index_col=CELL)


def best_quantized_pearson() -> float:
    return float(published().query("quant != 'none'")["pearson"].max())


def quant_title(quant: str) -> str:
    """One of the study's quantizers, as it writes them."""
    return "full precision" if quant == "none" else quant.upper()


def short_title(quant: str, layernorm: str) -> str:
    return quant_title(quant) + " + LN" * (layernorm == "on")
