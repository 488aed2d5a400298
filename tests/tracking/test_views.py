import json

import pytest

from qtl.tracking.views import QUOTA, TAG, newest_view, save_view

METRICS = ["best_dev_accuracy", "test_accuracy"]


def views(store):
    tags = store.client.get_experiment(store.experiment_id).tags
    return {view["name"]: view for view in (json.loads(tags[t]) for t in tags if TAG in t)}


def test_a_repeated_sweep_replaces_its_view_which_ranks_on_dev(store):
    save_view(store, "first", "quant=bc,bwn", ["quant"], METRICS)
    key = save_view(store, "second", "quant=bc,bwn", ["quant"], METRICS)
    ((name, view),) = views(store).items()
    state = json.loads(view["state"])
    assert (name, newest_view(store)) == ("quant=bc,bwn", key)
    assert "second" in state["searchFilter"]
    assert state["orderByKey"] == "metrics.`best_dev_accuracy`"
    assert state["compareRunCharts"][0]["metricKey"] == "dev_accuracy"


@pytest.mark.parametrize("own", [0, 30])
def test_sweeps_leave_room_for_the_user_s_views_and_keep_those(store, own):
    for number in range(own):
        view = json.dumps({"name": f"mine {number}", "createdAt": 0, "state": "{}"})
        store.client.set_experiment_tag(store.experiment_id, f"{TAG}{number}", view)
    for number in range(QUOTA + 1):
        save_view(store, str(number), f"sweep {number}", [], METRICS)
    kept = views(store)
    assert len(kept) < QUOTA
    assert kept.keys() >= {f"sweep {QUOTA}", *(f"mine {number}" for number in range(own))}
