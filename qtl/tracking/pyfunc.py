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

OPTIONS = {"trees": "", "unknown": "refuse"}  # of `qtl.load`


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
    params = [ParamSpec(name, "string", default) for name, default in OPTIONS.items()]
    signature = ModelSignature(params=ParamSchema(params))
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
    """Scores or classifies each row of a DataFrame. `params` may set the `OPTIONS`."""

    def __init__(self, path: str) -> None:
        self._load = cache(lambda trees, unknown: qtl.load(path, trees or None, unknown))
        self._load(**OPTIONS)

    def predict(self, rows: Any, params: Mapping[str, str] | None = None) -> NDArray[Any]:
        model = self._load(**{**OPTIONS, **(params or {})})
        examples = pd.DataFrame(rows).select_dtypes(exclude=["number", "bool"]).map(_sentence)
        return np.asarray((model.classify_many if model.labels else model.score_many)(examples))


def _sentence(cell: Any) -> Any:
    """In JSON, a tree is an object with `words` and `parents`."""
    if isinstance(cell, dict) and cell.keys() == {"words", "parents"}:
        return qtl.Tree(cell["words"], cell["parents"])
    return cell


_load_pyfunc = Predictor  # the name that MLflow looks for
