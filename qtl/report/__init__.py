"""From a DataFrame of runs to tables and plots."""

import os

from qtl.cache import cache_dir

os.environ.setdefault("MPLCONFIGDIR", str(cache_dir() / "matplotlib"))  # for its list of fonts
