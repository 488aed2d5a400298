"""What the server that workers are forked from imports. Nothing else may import this."""

import atexit
import gc
import os
import signal
from contextlib import suppress
from importlib import import_module

from hydra.core.plugins import Plugins

from qtl.errors import QtlError
from qtl.sweep.startup import load_libraries

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle
with suppress(QtlError):  # the command reports it
    load_libraries()
    for module in "qtl.sweep.task", "qtl.sweep.job", "qtl.sweep.folders", "qtl.sweep.job_configs":
        import_module(module)
    Plugins.instance()  # imports the launchers
    import_module("qtl.tracking.connection").import_store()
    gc.freeze()
atexit.register(os._exit, 0)  # unloading torch would hold the command's output open for a second
