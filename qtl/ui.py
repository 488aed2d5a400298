"""Open MLflow's UI on loopback: `python -m qtl.ui`. It takes the options of `mlflow ui`."""

import sys

from qtl.cli import command
from qtl.tracking.ui import serve

if __name__ == "__main__":
    with command():
        serve(sys.argv[1:])
