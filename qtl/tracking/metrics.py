"""A run's metrics, whatever its task, and how they are kept in MLflow."""

import json
from collections.abc import Iterable, Mapping
from fnmatch import fnmatch
from typing import Any

BEST_DEV = "best_dev_"
# MLflow's Compare screen has room for seven metrics, and sorts them by name. So that the scores
# are among those, the minor ones go into a tag, and the quantizer's curves get a late name.
MINOR = (
    *("best_epoch", "bytes_*", "cell_bits", "dev_mse"),
    *("epoch_seconds", "test_loss", "test_*_unseen"),
)
MINOR_TAG = "other_metrics"
OF_WEIGHTS = ("flipped_share", "quantization_error", "zero_share")


def chosen_metric(names: Iterable[str]) -> str:
    """The metric that chose the epoch, such as `accuracy`. Empty for a run with no result."""
    return next((name.removeprefix(BEST_DEV) for name in names if name.startswith(BEST_DEV)), "")


def cell_bytes(metrics: Any) -> Any:
    """What the cell takes of the saved file: its matrices, scales, biases and LayerNorm.

    Of one run's metrics, or of a frame of them.
    """
    return metrics["bytes_codes"] + metrics["bytes_scales"]


def major(metrics: Mapping[str, float]) -> dict[str, float]:
    """Those that MLflow gets as metrics, under their names there.

    The dev score comes first, as the Compare screen plots the metric that was first logged.
    """
    names = sorted(metrics, key=lambda name: not name.startswith("dev_") or name == "dev_loss")
    return {
        f"weights/{name}" if name in OF_WEIGHTS else name: metrics[name]
        for name in names
        if not _is_minor(name)
    }


def pack(metrics: Mapping[str, float]) -> tuple[dict[str, float], dict[str, str]]:
    """A result's metrics as MLflow's metrics and tags."""
    minor = {name: value for name, value in metrics.items() if _is_minor(name)}
    return major(metrics) | {"cell_bytes": cell_bytes(metrics)}, {MINOR_TAG: json.dumps(minor)}


def unpack(metrics: Mapping[str, float], tags: Mapping[str, str]) -> dict[str, float]:
    """All of a recorded run's metrics."""
    return {**metrics, **json.loads(tags.get(MINOR_TAG, "{}"))}


def _is_minor(name: str) -> bool:
    return any(fnmatch(name, pattern) for pattern in MINOR)
