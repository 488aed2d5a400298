"""Loading torch and MLflow, which is put off until the command line has been checked."""

import gc
from functools import cache
from importlib import import_module


@cache
def load_libraries() -> None:
    """They make very many lasting objects, which the garbage collector need not walk."""
    gc.disable()
    try:
        import_module("qtl.sweep.job")
        import_module("qtl.tracking.recording")
        import_module("qtl.training.run")
    finally:
        gc.freeze()
        gc.enable()
