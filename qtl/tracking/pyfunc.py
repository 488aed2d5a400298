"""A run's model as an MLflow model: the model file, and a note that this module loads it."""

import json
import platform
import shutil
from collections.abc import Mapping
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml
from mlflow.models import Model, ModelSignature
from mlflow.types import ParamSchema, ParamSpec
from numpy.typing import NDArray

import qtl
from qtl.errors import require


def write_mlflow_model(folder: Path, model_file: Path, run_id: str) -> None:
    shutil.copyfile(model_file, folder / model_file.name)
    python = platform.python_version()
    (folder / "requirements.txt").write_text(f"{_requirement()}\n")
    environment = {"python": python, "dependencies": ["-r requirements.txt"]}
    (folder / "python_env.yaml").write_text(yaml.safe_dump(environment))
    flavor = {
        "loader_module": __name__,
        "data": model_file.name,
        "env": {"virtualenv": "python_env.yaml"},
        "python_version": python,
    }
    signature = ModelSignature(params=ParamSchema([ParamSpec("trees", "string", "")]))
    model = Model("model", run_id, flavors={"python_function": flavor}, signature=signature)
    model.save(folder / "MLmodel")


@cache
def _requirement() -> str:
    """qtl from where it was installed: on an index, the name may be another project's."""
    installed = distribution("qtl")
    source = json.loads(installed.read_text("direct_url.json") or "{}")
    if vcs := source.get("vcs_info"):
        return f"qtl @ {vcs['vcs']}+{source['url']}@{vcs['commit_id']}"
    return f"qtl @ {source['url']}" if source else f"qtl=={installed.version}"


class Predictor:
    """Scores or classifies each row of a DataFrame. `params={"trees": ...}` is `qtl.load`'s."""

    def __init__(self, path: str) -> None:
        self._with_trees = cache(lambda trees: qtl.load(path, trees or None))
        self._with_trees("")

    def predict(self, rows: Any, params: Mapping[str, str] | None = None) -> NDArray[Any]:
        model: Any = self._with_trees((params or {}).get("trees", ""))
        examples = _examples(pd.DataFrame(rows))
        predict = model.classify_many if getattr(model, "labels", ()) else model.score_many
        return np.asarray(predict(examples))


def _examples(rows: pd.DataFrame) -> list[Any]:
    """Pairs or single sentences, from the columns that are not numbers."""
    sentences = rows.select_dtypes(exclude=["number", "bool"])
    require(
        rows.empty or sentences.shape[1] in (1, 2),
        f"pass just the columns of sentences, not {', '.join(map(str, rows.columns))}",
    )
    examples = [tuple(map(_sentence, row)) for row in sentences.itertuples(index=False)]
    return examples if sentences.shape[1] == 2 else [sentence for (sentence,) in examples]


def _sentence(cell: Any) -> Any:
    """In JSON, a tree is an object with `words` and `parents`."""
    if isinstance(cell, dict) and cell.keys() == {"words", "parents"}:
        return qtl.Tree(cell["words"], cell["parents"])
    return cell


_load_pyfunc = Predictor  # the name that MLflow looks for
