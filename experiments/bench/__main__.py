"""python -m experiments.bench [SECTION ...] [--against FOLDER]"""

import argparse
import logging
import os
import sys
import time
from dataclasses import replace
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from experiments.bench.page import SECTIONS, merged
from experiments.bench.plan import FULL, QUICK
from experiments.bench.processes import ONE_THREAD
from qtl.errors import QtlError


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.bench")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--against", type=Path, metavar="FOLDER", help="another checkout of qtl")
    parser.add_argument("--out", type=Path, help="default: results/bench.md, unless --quick")
    parser.add_argument("--quick", action="store_true", help="a trial on few pairs")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    against = args.against and args.against.expanduser().resolve()
    if against and not (against / "qtl" / "__init__.py").is_file():
        parser.error(f"{args.against} is not a checkout of qtl")
    if not (find_spec("dynet") and find_spec("treelstm")):
        parser.error("the peers are missing: pip install '.[bench]'")

    os.environ.update(ONE_THREAD)  # before any library loads
    logging.basicConfig(format="%(message)s")  # or importing WordLlama turns every log on
    from experiments.bench import machine

    plan = replace(QUICK if args.quick else FULL, against=against)
    out = args.out or (None if args.quick else Path("results/bench.md"))
    for section in args.sections or SECTIONS:
        start, parts = time.perf_counter(), [machine.stamp(plan)]
        print(f"## {SECTIONS[section]}", end="\n\n", flush=True)
        for part in import_module(f"experiments.bench.{section}").report(plan):
            print(part, end="\n\n", flush=True)
            parts.append(part)
        print(f"{section} took {time.perf_counter() - start:.0f} s.\n", file=sys.stderr)
        if out:
            out.parent.mkdir(parents=True, exist_ok=True)
            page = out.read_text(encoding="utf-8") if out.exists() else ""
            out.write_text(merged(page, machine.opening(), section, parts), encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except QtlError as error:
        sys.exit(str(error))
