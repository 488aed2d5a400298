"""The command line of `python -m qtl.run`: Hydra's own, with every job checked before the first."""

import logging
import os
import secrets
import signal
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Sequence
from pathlib import Path

import hydra
from hydra.core.utils import JobRuntime, configure_log
from omegaconf import DictConfig

from qtl.blame import users_code
from qtl.errors import QtlError, require
from qtl.sweep.completion import HOOKS, line_for_hydra, quantizers_for, split_line
from qtl.sweep.composer import VERSION_BASE, Composer, explained
from qtl.sweep.launchers import launcher_of
from qtl.sweep.overrides import is_for_hydra, key_of, written
from qtl.sweep.private import hydras_flags
from qtl.sweep.provenance import COMMAND
from qtl.sweep.request import Request
from qtl.sweep.startup import load_libraries
from qtl.sweep.task import DiskIsFull, is_full_disk

PLUGINS = "hydra_plugins.qtl_sweep"


def main(argv: Sequence[str] | None = None) -> int:
    """The exit status: 0, 1 after a mistake or a failed run, or 128 + the stopping signal."""
    with _Stop() as stop:
        try:
            return 0 if _run(sys.argv[1:] if argv is None else argv) else 1
        except BrokenPipeError:  # as under `| head`
            return 1
        except (QtlError, OSError, DiskIsFull) as error:
            print(f"Error: {_message(error)}", file=sys.stderr)
            return 1
        except KeyboardInterrupt:
            print("Stopped. The same command carries on from here.", file=sys.stderr)
            return 128 + stop.signal_number


def _run(argv: Sequence[str]) -> bool:
    args = _parse(argv)
    if args.shell_completion:
        _complete(args)
        return True
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{secrets.token_hex(2)}"
    JobRuntime().set("name", name)
    composer = _composer(args)
    is_question = bool(args.help or args.hydra_help or args.cfg or args.info)
    overrides = [override for override in args.overrides if not is_for_hydra(override)]
    request = Request(composer, overrides, args.multirun or is_question)
    if is_question:  # of a sweep, these flags show the first job
        flags = [word for word in argv if word not in (*args.overrides, "-m", "--multirun")]
        with explained():
            _enter_hydra(_nothing, composer, composer.spelled_out(request.jobs[0]), flags)
        return True
    require(not args.resolve, "--resolve goes with --cfg or --help.")
    return _sweep(name, request)


def _sweep(name: str, request: Request) -> bool:
    config, composer = request.master.hydra, request.composer
    with explained():
        configure_log(config.hydra_logging, config.verbose)
    for handler in logging.getLogger().handlers:
        handler.addFilter(_OnlyOnce())
    composer.announce_replacements()
    launcher = launcher_of(config.launcher, name)
    if request.is_search or len(request.jobs) > 1:
        launcher.start()
    load_libraries()
    from qtl.sweep.sweep import Sweep

    sweep = Sweep(name, request, launcher)
    pinned = [f"hydra.job.name={written(config.job.name)}"]
    # Hydra gives a single run no launcher, so one that is meant for a cluster is a sweep of one.
    if request.is_sweep or config.runtime.choices["hydra/launcher"] not in ("basic", "joblib"):
        pinned += ["hydra.mode=MULTIRUN", f"hydra.sweep.dir={written(sweep.folder)}"]
        pinned += [f"hydra.launcher._target_={PLUGINS}.SweepLauncher"]
        pinned += [f"hydra.sweeper._target_={PLUGINS}.GridSweeper"] * (not request.is_search)
    else:
        pinned += [f"hydra.run.dir={written(sweep.folder)}"]
    typed = request.overrides if request.is_sweep else request.jobs[0]
    try:
        _enter_hydra(sweep, composer, typed, pinned)
    except Exception as error:
        # Failures that have been told are raised again: by Hydra that of a single run, and by
        # Optuna that of all trials, or in its own way that of the last point of its grid.
        was_told = sweep.has_only_failed or "`Study.stop`" in str(error)
        if isinstance(error, OSError) or not was_told:
            with users_code("The sweep stopped"), explained():
                raise
    finally:
        sweep.close()
    return sweep.has_succeeded


def _enter_hydra(
    task: Callable[[DictConfig], object],
    composer: Composer,
    overrides: Sequence[str],
    words: Sequence[str],
) -> None:
    """`hydra.main` on a command line that qtl has checked, with the user's option files first."""
    first, *later = map(str, composer.folders)
    replaced = {key_of(word) for word in words}
    own = [override for override in composer.hydra_overrides if key_of(override) not in replaced]
    typed, sys.argv = sys.argv, [sys.argv[0], *composer.for_hydra(overrides), *own, *words]
    sys.argv += [f"--config-dir={folder}" for folder in later]
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors are passed on, and not printed as tracebacks
    try:
        hydra.main(first, "config", VERSION_BASE)(task)()
    finally:
        sys.argv = typed


def _parse(argv: Sequence[str]) -> Namespace:
    parser = hydras_flags()
    parser.prog = " ".join(COMMAND)
    args = parser.parse_intermixed_args(argv)
    require(
        not (args.config_path or args.config_name or args.experimental_rerun),
        "qtl composes from its own config.yaml. Add files of your own with --config-dir.",
    )
    return args


def _composer(args: Namespace) -> Composer:
    config_dir = Path(args.config_dir).expanduser().absolute() if args.config_dir else None
    return Composer(config_dir, list(filter(is_for_hydra, args.overrides)))


def _complete(args: Namespace) -> None:
    action = " ".join(args.overrides)
    if action == "query=bash":
        words, flags = split_line(os.environ.get("COMP_LINE", ""))
        composer = _composer(_parse(flags))
        if offers := quantizers_for(words[-1], composer):
            print(*offers)
        else:
            os.environ["COMP_LINE"] = line_for_hydra(words, composer)
            _enter_hydra(_nothing, composer, [], [action, "--shell-completion"])
    else:
        require(action in HOOKS, f"--shell-completion takes {' or '.join(HOOKS)}.")
        print(HOOKS[action])


def _nothing(_config: DictConfig) -> None:
    """The task of a command line that runs none."""


def _message(error: BaseException) -> str:
    if isinstance(error, DiskIsFull) or is_full_disk(error):
        return "The disk is full. Make room, and the same command carries on from here."
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return str(error)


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

    def __enter__(self) -> "_Stop":
        self.signal_number: int = signal.SIGINT
        self._deaf_until = 0.0
        self._before = {each: signal.signal(each, self) for each in (signal.SIGINT, signal.SIGTERM)}
        return self

    def __exit__(self, *_: object) -> None:
        if not self._deaf_until:
            for number, handler in self._before.items():
                signal.signal(number, handler)

    def __call__(self, signal_number: int, _frame: object) -> None:
        if time.monotonic() > self._deaf_until:
            self.signal_number = signal_number
            self._deaf_until = time.monotonic() + self.GRACE_SECONDS
            raise KeyboardInterrupt
