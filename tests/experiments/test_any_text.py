import os

import pytest

from experiments.any_text import record_wordllama
from qtl.report.runs import from_history
from qtl.report.studies import named
from qtl.report.studies.any_text import SCORES
from qtl.tracking.history import load_runs
from qtl.tracking.store import Store


@pytest.mark.skipif(not os.environ.get("QTL_MIRROR"), reason="needs QTL_MIRROR")
def test_wordllama_is_measured_and_becomes_a_row_of_the_report():
    record_wordllama(Store.open(), "a sweep")
    (run,) = named("any-text").select(from_history(load_runs()), None).runs.to_dict("records")
    *known, despite_typos = (run[name] for name in SCORES.values())
    assert known == pytest.approx([0.775, 0.789, 0.881], abs=1e-3)
    assert 0.5 < despite_typos < 1
    assert run["file_bytes"] == 32_000 * 256 * 2
