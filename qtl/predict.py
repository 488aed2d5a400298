"""Write a trained model's scores or labels beside the examples in a file."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from qtl.cli import command
from qtl.locate import model_path
from qtl.predicting.job import Flags, predict_file


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m qtl.predict", description=__doc__)
    add = parser.add_argument
    add("model", help="a model.safetensors file, or an MLflow run id")
    add("examples", type=_path, help="a CSV, TSV, JSON Lines, Parquet or .xlsx file")
    add("--out", type=_path, help="a .csv, .tsv or .jsonl file (default: standard output)")
    add("--parses", type=_path, nargs="+", action="extend", help="CoNLL-U or Penn bracket files")
    add("--trees", metavar="KIND", help="stanza, balanced, chain or given, in place of the model's")
    add("--unknown", choices=["refuse", "zeros"], default="refuse", help="for unreadable text")
    add = parser.add_argument_group("how to read the file, where it is unclear").add_argument
    add("--columns", type=_columns, metavar="A,B[,GOLD]", help="by name, or counted from 1")
    add("--header", type=int, metavar="LINE", help="the header's line, or 0 if there is none")
    add("--encoding", metavar="NAME", help="such as cp1252 or shift_jis")
    add("--decimal", choices=["point", "comma"], help="the decimal mark of the scores")
    add("--sheet", metavar="NAME", help="of a workbook")
    add("--skip-unscored", action="store_true", help="leave rows with N/A out of the figures")
    given = parser.parse_args(argv)
    with command():
        flags = Flags(**{field.name: getattr(given, field.name) for field in fields(Flags)})
        remarks = predict_file(
            model_path(given.model),
            given.examples,
            given.out,
            flags,
            trees=given.trees,
            parses=given.parses or [],
            unknown=given.unknown,
        )
        sys.stderr.writelines(f"{remark}\n" for remark in remarks)


def _path(argument: str) -> Path:
    return Path(argument).expanduser()


def _columns(argument: str) -> list[str | int]:
    names = map(str.strip, argument.strip("[]").split(","))
    return [int(name) if name.isdecimal() else name for name in names]


if __name__ == "__main__":
    main()
