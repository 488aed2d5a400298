"""Saved views in MLflow's UI: a sweep's runs, best first, with their dev curves."""

import json
import time
from collections.abc import Iterable, Mapping, Sequence
from hashlib import sha256
from typing import Any

from qtl.tracking.connection import explained
from qtl.tracking.metrics import chosen_metric
from qtl.tracking.store import Store

TAG = "mlflow.sharedViewState."  # then a view's key
OURS = "qtl-"
QUOTA = 40  # with this many views, the UI refuses to save another
KEPT, LEFT_FREE = 20, 5


@explained()
def save_view(
    store: Store, sweep: str, title: str, params: Iterable[str], metrics: Sequence[str]
) -> str:
    """Add the sweep to the UI's menu of views, in place of any of that title. Returns its key.

    `params` and `metrics` are the columns, and the first of `metrics` ranks the runs.
    """
    of_sweep = f"tags.sweeps LIKE '%{sweep}%'"
    failed = next(store.search(f"{of_sweep} AND attributes.status = 'FAILED'", page_size=1), None)
    state = {
        "searchFilter": of_sweep,
        **_table(params, metrics, with_reasons=failed is not None),
        **_charts(chosen_metric(metrics)),
    }
    view = {"name": title[:200], "createdAt": int(time.time() * 1000), "state": json.dumps(state)}
    key = OURS + sha256(title.encode(errors="replace")).hexdigest()[:12]
    store.client.set_experiment_tag(store.experiment_id, TAG + key, json.dumps(view))
    _drop_oldest(store)
    return key


def newest_view(store: Store) -> str | None:
    """The key of the last sweep's view."""
    return next(iter(_ours(_views(store))), None)


def _table(params: Iterable[str], metrics: Sequence[str], with_reasons: bool) -> dict[str, Any]:
    """The ranking score stands first, and beside it the reasons of any failed runs."""
    named = [*(("metrics", name) for name in metrics), *(("params", name) for name in params)]
    columns = [(f"{kind}.`{name}`", 45 + 7 * len(name)) for kind, name in named]
    columns[1:1] = [("attributes.`Description`", 300)] * with_reasons
    widths = {"attributes.`Run Name`": 240, "runDateAndNestInfo": 150, **dict(columns)}
    ranking = {"orderByKey": columns[0][0], "orderByAsc": False} if metrics else {}
    return ranking | {
        "selectedColumns": list(dict(columns)),
        "columnOrder": list(widths),
        "columnWidths": widths,
    }


def _charts(metric: str) -> dict[str, Any]:
    """The UI adds the other metrics' charts below these."""
    charts = [
        {"uuid": name, "type": "LINE", "metricKey": name, "metricSectionId": "dev"}
        | {"scaleType": "linear", "xAxisScaleType": "linear", "xAxisKey": "step"}
        | {"lineSmoothness": 0, "useGlobalXaxisKey": True, "useGlobalLineSmoothing": True}
        for name in [f"dev_{metric}"] * bool(metric) + ["dev_loss"]
    ]
    section = {"uuid": "dev", "name": "Dev curves", "display": True, "isReordered": True}
    return {
        "compareRunCharts": charts,
        "compareRunSections": [section | {"columns": 1}],
        "runsHiddenMode": "SHOW_ALL",  # not just the first ten
    }


def _drop_oldest(store: Store) -> None:
    views = _views(store)
    ours = _ours(views)
    room = QUOTA - LEFT_FREE - (len(views) - len(ours))
    for key in ours[max(1, min(KEPT, room)) :]:
        store.client.delete_experiment_tag(store.experiment_id, TAG + key)


def _views(store: Store) -> dict[str, str]:
    tags = store.client.get_experiment(store.experiment_id).tags
    return {name.removeprefix(TAG): view for name, view in tags.items() if name.startswith(TAG)}


def _ours(views: Mapping[str, str]) -> list[str]:
    """The keys of the views that sweeps saved, newest first. Some have their sweep as the key."""
    ours = [
        key
        for key, view in views.items()
        if key.startswith(OURS) or f"tags.sweeps LIKE '%{key}%'" in view
    ]
    return sorted(ours, key=lambda key: -json.loads(views[key])["createdAt"])
