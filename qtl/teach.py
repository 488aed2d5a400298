"""Score extra pairs of training sentences with a teacher, for `recipe=distilled` to train on."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from qtl.cli import command

ENSEMBLE = 5


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(
        prog="python -m qtl.teach",
        description=__doc__,
        epilog=f"Several teachers are averaged. With none named, it is --ensemble {ENSEMBLE}.",
    )
    add = parser.add_argument
    add("overrides", nargs="*", help="as for qtl.run: the data, and the ensemble's settings")
    add("--ensemble", type=int, metavar="RUNS", help="that many qtl runs, by default recipe=tuned")
    add("--encoder", action="append", default=[], metavar="NAME", help="a Hugging Face encoder")
    add("--pairs", type=int, default=100_000, help="how many, at most (default: %(default)s)")
    add("--out", type=Path, default="taught/pairs.tsv", help="default: %(default)s")
    add("--config-dir", type=Path, help="a folder of your own option files")
    arguments = parser.parse_intermixed_args(argv)
    with command():
        _teach(arguments)


def _teach(arguments: argparse.Namespace) -> None:
    # These import torch, which --help need not wait for.
    from qtl.sweep.options import settings_for
    from qtl.teaching.encoder import Encoder
    from qtl.teaching.teachers import Ensemble, Teacher, teach

    has_recipe = any(override.startswith("recipe=") for override in arguments.overrides)
    overrides = arguments.overrides if has_recipe else ["recipe=tuned", *arguments.overrides]
    teachers: list[Teacher] = [*map(Encoder, arguments.encoder)]
    if arguments.ensemble is not None or not teachers:
        teachers.append(Ensemble(ENSEMBLE if arguments.ensemble is None else arguments.ensemble))
    settings = settings_for(overrides, arguments.config_dir)
    teach(settings, teachers, arguments.out.expanduser(), arguments.pairs)


if __name__ == "__main__":
    main()
