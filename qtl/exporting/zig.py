"""Zig's C compiler, which installs from PyPI and builds for any processor."""

import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

from qtl.cache import cache_dir
from qtl.errors import require


def compile_c(folder: Path, *arguments: str) -> None:
    """Run `zig cc` in the folder."""
    require(
        find_spec("ziglang"),
        "this needs a C compiler from the extra `web`. In qtl's folder: pip install '.[web]'",
    )
    caches = {"ZIG_GLOBAL_CACHE_DIR": str(cache_dir() / "zig"), "ZIG_LOCAL_CACHE_DIR": ".zig"}
    command = [sys.executable, "-m", "ziglang", "cc", *arguments]
    done = subprocess.run(
        command, cwd=folder, env=os.environ | caches, capture_output=True, text=True
    )
    require(done.returncode == 0, f"the C compiler failed:\n{done.stderr[-2000:]}")
