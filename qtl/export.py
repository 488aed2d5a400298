"""Write a trained model as C for small devices, or as a web page with WebAssembly."""

import argparse
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path

from qtl.cli import command
from qtl.exporting.c import TEXT_TREES, Options
from qtl.exporting.job import TARGETS, export
from qtl.locate import model_path


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m qtl.export", description=__doc__)
    add, default = parser.add_argument, " (default: %(default)s)"
    add("model", help="a model.safetensors file, or an MLflow run id")
    add("--to", choices=TARGETS, required=True)
    add("--out", type=Path, required=True, metavar="FOLDER")
    add("--name", help=f"of the files, and the prefix of all names in C{default}")
    add("--max-words", type=int, metavar="N", help=f"of a sentence, with punctuation{default}")
    add("--max-children", type=int, metavar="N", help="of a node in a dependency tree")
    add("--trees", choices=TEXT_TREES, help="for text, in place of the model's")
    add("--unknown", choices=["refuse", "zeros"], help=f"for unreadable text{default}")
    parser.set_defaults(**vars(Options()))
    given = parser.parse_args(argv)
    with command():
        options = Options(**{field.name: getattr(given, field.name) for field in fields(Options)})
        print(export(model_path(given.model), given.to, given.out.expanduser(), options))


if __name__ == "__main__":
    main()
