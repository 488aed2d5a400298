"""Where a run came from: versions, the git commit, and the command that trains it again."""

import platform
import shlex
import subprocess
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from pathlib import Path
from shutil import which

COMMAND = ("python", "-m", "qtl.run")


@cache
def versions() -> dict[str, str]:
    installed = {f"version.{name}": version(name) for name in ("qtl", "torch", "numba")}
    return installed | {"version.python": platform.python_version()}


@cache
def git_commit(folder: Path) -> dict[str, str]:
    """`-dirty` means that tracked files were edited."""
    if not which("git"):
        return {}
    options = "--always", "--dirty", "--abbrev=40", "--exclude=*"
    describe = ["git", "-C", str(folder), "describe", *options]
    commit = subprocess.run(describe, capture_output=True, text=True, check=False).stdout.strip()
    return {"git_commit": commit} if commit else {}


def origin(overrides: Sequence[str], config_dir: Path | None) -> dict[str, str]:
    own = ["--config-dir", str(config_dir)] if config_dir else []
    command = shlex.join([*COMMAND, *own, *overrides, "rerun=true"])
    return {"command": command, "working_directory": str(Path.cwd()), **git_commit(Path.cwd())}
