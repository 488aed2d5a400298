"""python -m experiments.bench [training] [scoring] [scaling] [shapes]"""

import argparse
import os
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from experiments.bench.plan import FULL, QUICK
from qtl.errors import QtlError

SECTIONS = ("training", "scoring", "scaling", "shapes")


def main() -> None:
    parser = argparse.ArgumentParser("python -m experiments.bench")
    parser.add_argument("sections", nargs="*", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--out", type=Path, help="default: results/bench.md, unless --quick")
    parser.add_argument("--quick", action="store_true", help="a trial on few pairs")
    args = parser.parse_args()
    if unknown := set(args.sections) - set(SECTIONS):
        parser.error(f"no section {', '.join(unknown)}; choose from {', '.join(SECTIONS)}")
    if not (find_spec("dynet") and find_spec("treelstm")):
        parser.error("the peers are missing: pip install '.[bench]'")

    # The libraries read these as they load, here and in every process that starts from here.
    for library in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    plan = QUICK if args.quick else FULL
    parts = []
    for section in ("machine", *(args.sections or SECTIONS)):
        for part in import_module(f"experiments.bench.{section}").report(plan):
            print(part, end="\n\n", flush=True)
            parts.append(part)
    if out := args.out or (None if args.quick else Path("results/bench.md")):
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    try:
        main()
    except QtlError as error:
        sys.exit(str(error))
