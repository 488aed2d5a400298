import importlib
import sys

import pytest

from qtl.nn import quantizers
from qtl.sweep import code

MINE = '''
"""Mine."""
import torch
from qtl.nn.quantizers import Quantizer
from my_tools.scales import SCALE


class Mine(Quantizer):
    """Signs."""

    bits = 1

    def encode(self, w):
        from my_tools import late
        return w > 0, torch.tensor([-SCALE, SCALE]) * late.FACTOR  # two levels
'''
FILES = {
    "my_quantizer.py": MINE,
    "my_tools/__init__.py": "",
    "my_tools/scales.py": "from .base import UNIT\nSCALE = 2 * UNIT",
    "my_tools/base.py": "UNIT = 0.5",
    "my_tools/late.py": "FACTOR = 1",
    "my_tools/unused.py": "IDEA = 1",
}


@pytest.fixture
def digest_of(tmp_path_factory):
    """The digest that a new process would give the user's files, with some of them replaced."""

    def digest_of(edits):
        folder = tmp_path_factory.mktemp("user")
        (folder / "my_tools").mkdir()
        for name, text in (FILES | edits).items():
            (folder / name).write_text(text)
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(folder)
            code._source.cache_clear()
            digest = code.code_digest((importlib.import_module("my_quantizer").Mine,))
        for name in [name for name in sys.modules if name.startswith(("my_quantizer", "my_tools"))]:
            del sys.modules[name]
        return digest

    return digest_of


def test_a_run_depends_on_the_core_and_on_its_own_quantizer_only():
    files = {
        file.relative_to(code.PACKAGE).as_posix() for file in code.code_files((quantizers.TTQ,))
    }
    assert {"nn/cells.py", "training/settings.py", "kernels/childsum.py"} <= files
    own = {file.removeprefix("nn/quantizers/") for file in files if "quantizers/" in file}
    assert {"base.py", "learned.py"} <= own
    assert not own & {"__init__.py", "dorefa.py", "absmean.py", "stochastic.py"}
    assert not [file for file in files if file.startswith(("sweep", "report", "tracking"))]


def test_rewording_moving_and_unused_modules_void_nothing(digest_of):
    reworded = MINE.replace("Signs.", "The signs.").replace("  # two levels", "\n\n")
    edits = {"my_quantizer.py": reworded.replace('"""Mine."""', ""), "my_tools/unused.py": "X = 2"}
    assert digest_of(edits) == digest_of({})


@pytest.mark.parametrize(
    "edit",
    [
        {"my_quantizer.py": MINE.replace("w > 0", "w >= 0")},
        {"my_tools/base.py": "UNIT = 0.25"},
        {"my_tools/late.py": "FACTOR = 2"},
    ],
)
def test_an_edit_to_a_users_quantizer_or_its_imports_counts(digest_of, edit):
    assert digest_of(edit) != digest_of({})
