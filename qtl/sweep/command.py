"""The command line of `python -m qtl.run`: Hydra's own, with every job checked before the first."""

import logging
import secrets
import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from pathlib import Path
from textwrap import indent

from hydra._internal.hydra import Hydra
from hydra._internal.utils import get_args_parser
from hydra.core.utils import configure_log
from hydra.types import RunMode
from omegaconf import OmegaConf

from qtl.errors import QtlError, require
from qtl.sweep.composer import AXES, Composer, explained
from qtl.sweep.overrides import quoted
from qtl.sweep.startup import load_libraries

HELP = """\
Train quantized Tree-LSTMs, one or a sweep, and log them to MLflow.

  python -m qtl.run quant=bwn data=demo                   one run
  python -m qtl.run -m quant=bc,tc,bwn,twn seed=0,1,2     a sweep; repeat it to resume
  python -m qtl.run -m ... hydra/launcher=joblib          on all cores
  python -m qtl.run experiment=tables                     the sweep of an experiment file
  python -m qtl.run quant=mine --config-dir my_conf       with option files of your own

Choices, as in quant=bwn:
{choices}

Settings of these choices, as in recipe.epochs=5:
{settings}
--cfg job prints only the settings, and --hydra-help lists Hydra's flags."""


def main() -> int:
    """The exit status: 0, 1 after a mistake or a failed run, or 128 + the stopping signal."""
    stop = _Stop()
    try:
        return 0 if _run() else 1
    except QtlError as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # as under `| head`
        return 1
    except KeyboardInterrupt:
        print("Stopped. The same command carries on from here.", file=sys.stderr)
        return 128 + stop.signal_number


def _run() -> bool:
    parser = get_args_parser()
    parser.prog = "python -m qtl.run"
    args = parser.parse_intermixed_args()
    require(
        not (args.config_path or args.config_name or args.experimental_rerun),
        "qtl composes from its own config.yaml. Add files of your own with --config-dir.",
    )
    config_dir = Path(args.config_dir).expanduser().absolute() if args.config_dir else None
    composer = Composer(config_dir, [o for o in args.overrides if _is_for_hydra(o)])
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
    hydra = Hydra(name, composer.loader)
    args.overrides = [composer.grammar.legal(override) for override in args.overrides]
    if args.help or args.hydra_help or args.cfg or args.info or args.shell_completion:
        _inform(hydra, parser, args, composer)
        return True

    jobs = composer.jobs([o for o in args.overrides if not _is_for_hydra(o)])
    require(jobs, "The sweep is empty: one of its ranges or patterns holds no value.")
    planned = [(overrides, composer.config(overrides)) for overrides in jobs]
    master = composer.whole(jobs[0])
    is_sweep = args.multirun or "grids" in master or master.hydra.mode is RunMode.MULTIRUN
    require(is_sweep or len(jobs) == 1, "To sweep over several values, add -m (--multirun).")
    with explained():
        configure_log(master.hydra.hydra_logging, master.hydra.verbose)
        # A single run is a sweep of one, in the folder that Hydra gives a run.
        folder = master.hydra.sweep.dir if is_sweep else master.hydra.run.dir
    master.hydra.sweep.dir = str(Path(folder).expanduser().absolute())
    master.hydra.overrides.hydra.append(f"hydra.sweep.dir={quoted(master.hydra.sweep.dir)}")
    if not is_sweep:
        master.hydra.overrides.hydra.append("hydra.sweep.subdir=.")
    for handler in logging.getLogger().handlers:
        handler.addFilter(_OnlyOnce())
    composer.announce_replacements()

    load_libraries()
    from qtl.sweep.sweep import run_sweep

    return run_sweep(name, planned, master, composer)


def _is_for_hydra(override: str) -> bool:
    return override.lstrip("+~").startswith(("hydra.", "hydra/"))


def _inform(hydra: Hydra, parser: ArgumentParser, args: Namespace, composer: Composer) -> None:
    """Hydra's flags that run nothing. Of a sweep they show the first job."""
    if args.shell_completion:
        hydra.shell_completion("config", args.overrides)
        return
    first, *_ = composer.jobs([o for o in args.overrides if not _is_for_hydra(o)]) or [[]]
    args.overrides = [*composer.hydra_overrides, *first]
    with explained():
        if args.help:
            groups = (*AXES, "experiment", "hydra/launcher")
            choices = [f"  {group}: {', '.join(composer.options(group))}" for group in groups]
            settings = indent(OmegaConf.to_yaml(composer.config(first).values), "  ")
            print(HELP.format(choices="\n".join(choices), settings=settings))
        elif args.hydra_help:
            hydra.hydra_help("config", parser, args)
        elif args.cfg:
            hydra.show_cfg("config", args.overrides, args.cfg, args.package, args.resolve)
        else:
            hydra.show_info(args.info, "config", args.overrides)


class _OnlyOnce(logging.Filter):
    """A data set is loaded for each kind of tree, and would repeat its remarks."""

    def __init__(self) -> None:
        super().__init__()
        self._said = set[str]()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return is_new


class _Stop:
    """Makes SIGTERM act as Ctrl-C does. A repeat does not cut short the first one's cleaning up."""

    GRACE_SECONDS = 3

    def __init__(self) -> None:
        self.signal_number: int = signal.SIGINT
        self._deaf_until = 0.0
        signal.signal(signal.SIGINT, self)
        signal.signal(signal.SIGTERM, self)

    def __call__(self, signal_number: int, _frame: object) -> None:
        if time.monotonic() > self._deaf_until:
            self.signal_number = signal_number
            self._deaf_until = time.monotonic() + self.GRACE_SECONDS
            raise KeyboardInterrupt
