"""`make test-arm`: the runtime and a short run, on an emulated Cortex-A72 and here."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytestmark = pytest.mark.arm

ROOT = Path(__file__).parents[1]
TRAIN = """
import json, pathlib, platform, qtl
from qtl.data.demo import Demo
from qtl.data.trees import Balanced
from qtl.data.vectors import Vectors
from qtl.nn.quantizers import BWN

run = qtl.Settings(
    qtl.Model(hidden=40), BWN(), recipe=qtl.Recipe(epochs=2), data=Demo(), trees=Balanced(),
    vectors=Vectors(bits=2),
)
result = qtl.train(run)
result.save(pathlib.Path(platform.machine()))
print(json.dumps([platform.machine(), result.predictions.tolist()]))
"""
SCORE = """
import json, sys, qtl
from qtl.data.demo import Demo

pairs = Demo().corpus().test.examples
print(json.dumps(qtl.load(sys.argv[1] + "/model.safetensors").score_many(pairs).tolist()))
"""


def run(python, *arguments):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    return json.loads(subprocess.check_output([python, "-c", *arguments], env=environment))


def test_scoring_and_training_agree_with_this_processors():
    arm = os.environ["QTL_ARM_PYTHON"]
    here, predictions = run(sys.executable, TRAIN)
    scores = run(arm, SCORE, here)
    there, trained = run(arm, TRAIN)
    print(f"\nOne file's scores differ by {np.abs(np.subtract(scores, predictions)).max():.1e},")
    print(f"and those of two runs by {np.abs(np.subtract(trained, predictions)).max():.1e}.")

    assert here != there == "aarch64"
    assert np.std(predictions) > 0.1
    np.testing.assert_allclose(scores, predictions, atol=1e-4)
    assert np.corrcoef(trained, predictions)[0, 1] > 0.99
    np.testing.assert_allclose(run(sys.executable, SCORE, there), trained, atol=1e-4)
