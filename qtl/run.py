"""Train one model or a sweep of them: `python -m qtl.run --help`."""

import sys

from qtl.sweep.command import main

if __name__ == "__main__":
    sys.exit(main())
