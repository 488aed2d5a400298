"""Score a file of sentence pairs with a trained model."""

import argparse
import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

import qtl
from qtl.cli import command
from qtl.data.atomic import write_atomically
from qtl.data.pairs import PairsFile, read_pairs_and_table
from qtl.data.source import GivenTrees
from qtl.data.trees import TextError
from qtl.errors import QtlError, require
from qtl.runtime.metrics import mse, pearson


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m qtl.predict", description=__doc__)
    add = parser.add_argument
    add("model", help="a model.safetensors file, or an MLflow run id")
    add("pairs", type=_path, help="a CSV, TSV or JSON Lines file, with or without scores")
    add("--out", type=_path, help="a .csv, .tsv or .jsonl file (default: standard output)")
    add("--parses", type=_path, nargs="+", action="extend", help="CoNLL-U or Penn bracket files")
    add("--trees", metavar="KIND", help="stanza, balanced, chain or given, in place of the model's")
    add("--columns", type=_columns, metavar="A,B[,SCORE]", help="by name, or counted from 1")
    arguments = parser.parse_args(argv)
    with command():
        _predict(arguments)


def _predict(arguments: argparse.Namespace) -> None:
    pairs, table = read_pairs_and_table(arguments.pairs, arguments.columns, scored=False)
    model_file, out, parses = _model_file(arguments.model), arguments.out, arguments.parses or []
    if out:
        inputs = [path.resolve() for path in (model_file, *parses)]
        require(out.resolve() not in inputs, f"--out would overwrite {out}: choose another file")
    predicted = _score(model_file, arguments.trees, parses, pairs)
    scored = table.with_column("predicted", [round(float(score), 6) for score in predicted])
    if out:
        write_atomically(out, scored.encode(out.suffix))
    else:
        with suppress(BrokenPipeError), open(sys.stdout.fileno(), "wb", closefd=False) as stdout:
            stdout.write(scored.encode())
    if len(gold := pairs.scores):
        quality = f"Pearson {pearson(gold, predicted):.4f}, MSE {mse(gold, predicted):.4f}"
        print(f"{quality}, on {len(pairs):,} pairs", file=sys.stderr)


def _score(
    model_file: Path, kind: str | None, parses: list[Path], pairs: PairsFile
) -> NDArray[np.floating]:
    model = qtl.load(model_file, trees=kind, unknown="zeros")
    kind = kind or model.trees_origin["kind"]
    require(
        not parses or kind == "given",
        f"--parses does not go with {kind} trees. To score with the parses all the same, which "
        "lowers accuracy unless they are of the kind used in training, pass --trees given.",
    )
    texts = list(dict.fromkeys(pairs.left + pairs.right))
    try:
        trees = (
            GivenTrees.in_files(parses, model.shape).match(texts) if parses else model.trees(texts)
        )
    except TextError as error:
        raise QtlError(f"{pairs.place(texts[error.index])}: {error}") from None
    tree_of = dict(zip(texts, trees, strict=True))
    return model.score_many(
        [(tree_of[a], tree_of[b]) for a, b in zip(pairs.left, pairs.right, strict=True)]
    )


def _model_file(model: str) -> Path:
    if re.fullmatch(r"[0-9a-f]{32}", model) and not Path(model).exists():
        from qtl.tracking.history import model_file  # MLflow is slow to import, and optional here

        return model_file(model)
    return _path(model)


def _path(argument: str) -> Path:
    return Path(argument).expanduser()


def _columns(argument: str) -> list[str | int]:
    names = map(str.strip, argument.strip("[]").split(","))
    return [int(name) if name.isdecimal() else name for name in names]


if __name__ == "__main__":
    main()
