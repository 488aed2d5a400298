"""Where downloads, parses and compiled kernels are kept."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """`QTL_CACHE`, or else `qtl` in the user's cache folder."""
    default = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache") / "qtl"
    return Path(os.environ.get("QTL_CACHE") or default).expanduser().absolute()
