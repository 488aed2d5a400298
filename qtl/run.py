"""Train one model or a sweep of them: `python -m qtl.run --help`."""

import atexit
import os
import sys
from contextlib import suppress


def _end_process(statuses: list[int]) -> None:
    """Once every other exit handler has run: unloading torch would take another half second."""
    if statuses:
        with suppress(OSError):
            sys.stdout.flush()
        os._exit(statuses[0])


if __name__ == "__main__":
    returned: list[int] = []
    atexit.register(_end_process, returned)  # before any import that has a handler of its own
    from qtl.sweep.command import main

    returned.append(main())
    sys.exit(returned[0])
