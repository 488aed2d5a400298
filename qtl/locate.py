"""The model that a command is given."""

import re
from pathlib import Path


def model_path(model: str) -> Path:
    """From a file's path, or the id of a run in MLflow."""
    if re.fullmatch(r"[0-9a-f]{32}", model) and not Path(model).exists():
        from qtl.tracking.history import model_file  # MLflow is slow to import, and optional here

        return model_file(model)
    return Path(model).expanduser()
