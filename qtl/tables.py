"""Tables and plots of the runs in MLflow, or of those in a runs.csv."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from qtl.cli import command
from qtl.report.build import REPORTS, build, rebuild, tabulate_by


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m qtl.tables", description=__doc__)
    add = parser.add_argument
    add("--report", choices=REPORTS, help="default: study; with --from, all that have runs")
    add("--by", metavar="A,B", help="a table by any parameters, such as quant,model.hidden")
    add("--data", metavar="NAME", help="the data set; default: sick, or the only one with runs")
    add("--out", metavar="FOLDER", type=Path, help="default: results; with --from, the file's")
    add("--from", metavar="RUNS_CSV", type=Path, dest="source", help="rebuild, with no store")
    args = parser.parse_args(argv)
    if args.by is not None and (args.report or args.source):
        parser.error("--by makes its own table from the store: leave out --report and --from")
    return args


def tables(args: argparse.Namespace) -> str:
    out = args.out and args.out.expanduser()
    if args.source:
        return rebuild(args.source.expanduser(), args.report, args.data, out)

    from qtl.tracking.history import load_runs  # MLflow takes seconds to import

    if args.by is None:
        return build(load_runs(), args.report or "study", args.data, out)
    by = list(dict.fromkeys(name.strip() for name in args.by.split(",")))
    return tabulate_by(load_runs(), by, args.data, out)


def main(argv: Sequence[str] | None = None) -> None:
    with command():
        print(tables(parse(argv)), end="")


if __name__ == "__main__":
    main()
