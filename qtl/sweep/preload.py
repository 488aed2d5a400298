"""What the server that workers are forked from imports. Nothing else may import this."""

import atexit
import gc
import os
import signal
from contextlib import suppress
from importlib import import_module

from qtl.errors import QtlError
from qtl.sweep.startup import load_libraries

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the command's to handle
with suppress(QtlError):  # the command reports it
    load_libraries()
    import_module("qtl.sweep.task")
    import_module("joblib")
    import_module("qtl.sweep.folders")
    import_module("qtl.sweep.job")
    import_module("qtl.tracking.connection").import_store()
    gc.freeze()
atexit.register(os._exit, 0)  # unloading torch would hold the command's output open for a second
