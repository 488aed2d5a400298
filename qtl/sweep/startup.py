"""Loading torch and MLflow, which is put off until the command line has been checked."""

import gc
import multiprocessing
from functools import cache
from importlib import import_module

from qtl.errors import require
from qtl.sweep import code
from qtl.sweep.private import fork_joblib_workers_from_server


@cache
def load_libraries() -> None:
    """They make very many lasting objects, which the garbage collector need not walk."""
    gc.disable()
    try:
        dates = {file: file.stat().st_mtime_ns for file in code.qtl_files()}
        for module in ("qtl.training.run", "qtl.sweep.options", "qtl.tracking.recording"):
            import_module(module)
        import_module("torch").set_num_threads(1)  # for the checks; a run sets its own
        for file, date in dates.items():
            code.read(file)
            require(file.stat().st_mtime_ns == date, f"{file} was edited while qtl started.")
    finally:
        gc.freeze()
        gc.enable()


def start_fork_server() -> None:
    """It loads the libraries while the command does, and once for all workers, which share them."""
    if "forkserver" in multiprocessing.get_all_start_methods():
        multiprocessing.set_forkserver_preload(["qtl.sweep.preload"])
        import_module("multiprocessing.forkserver").ensure_running()
        fork_joblib_workers_from_server()
