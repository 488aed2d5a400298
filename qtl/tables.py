"""Tables and plots of the runs in MLflow, or of those in a runs.csv."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from qtl.cli import command
from qtl.report.build import build, rebuild, tabulate_by
from qtl.report.studies import NAMES


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m qtl.tables", description=__doc__)
    add = parser.add_argument
    add("--report", choices=NAMES, help="default: study; with --from, all that have runs")
    add("--by", metavar="A,B", type=_names, help="a table by parameters: quant,model.hidden")
    add("--sweep", metavar="NAME", help="only this sweep's runs; `last` is the latest")
    add("--against", metavar="A=X,B=Y", type=_settings, help="add differences to a baseline")
    add("--data", metavar="NAME", help="the data set; default: sick, or the only one with runs")
    add("--out", metavar="FOLDER", type=Path, help="default: results; with --from, the file's")
    add("--from", metavar="RUNS_CSV", type=Path, dest="source", help="rebuild, with no store")
    args = parser.parse_args(argv)
    if args.sweep == "":
        parser.error("--sweep needs a sweep's name, or last")
    if args.sweep and args.source:
        parser.error("a runs.csv names no sweeps: leave out --sweep or --from")
    if (args.by or args.against) and (args.report or args.source):
        parser.error("--by and --against make their own table: leave out --report and --from")
    return args


def _names(argument: str) -> list[str]:
    return [name.strip() for name in argument.split(",")]


def _settings(argument: str) -> dict[str, str]:
    if not all("=" in setting for setting in _names(argument)):
        raise argparse.ArgumentTypeError("give the baseline's settings, as in quant=none")
    return dict(setting.partition("=")[::2] for setting in _names(argument))


def tables(args: argparse.Namespace) -> str:
    out = args.out and args.out.expanduser()
    if args.source:
        return rebuild(args.source.expanduser(), args.report, args.data, out)

    from qtl.tracking.history import load_runs  # MLflow takes seconds to import

    if args.by or args.against or (args.sweep and not args.report):
        return tabulate_by(load_runs(), args.by or (), args.data, out, args.sweep, args.against)
    return build(load_runs(), args.report, args.data, out, args.sweep)


def main(argv: Sequence[str] | None = None) -> None:
    with command():
        print(tables(parse(argv)), end="")


if __name__ == "__main__":
    main()
