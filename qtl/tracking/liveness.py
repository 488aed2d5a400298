"""Whether a run that claims to be running still is."""

import os
import socket
import time

import psutil

from qtl.tracking.runs import StoredRun

SILENCE_SECONDS = 3600  # a run on another host that ends no epoch for this long is taken for dead


def heartbeat_tags() -> dict[str, str]:
    """The tags by which other processes will judge this one."""
    now = int(time.time())
    return {"host": socket.gethostname(), "pid": str(os.getpid()), "heartbeat": str(now)}


def is_abandoned(run: StoredRun) -> bool:
    tags = run.tags
    heartbeat = float(tags.get("heartbeat", run.start_time / 1000))
    if tags.get("host") != socket.gethostname():
        return time.time() - heartbeat > SILENCE_SECONDS
    try:
        process = psutil.Process(int(tags["pid"]))
        pid_was_reused = process.create_time() > heartbeat + 2
        return pid_was_reused or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
