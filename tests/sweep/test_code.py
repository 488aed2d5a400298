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
            files = code.code_of(frozenset([importlib.import_module("my_quantizer").Mine]))
        for name in [name for name in sys.modules if name.startswith(("my_quantizer", "my_tools"))]:
            del sys.modules[name]
        return sorted(files.values())

    return digest_of


def test_a_run_depends_on_the_core_and_on_its_own_quantizer_only():
    files = {
        file.relative_to(code.PACKAGE).as_posix() for file in code.code_files((quantizers.TTQ,))
    }
    assert {"nn/cells.py", "training/settings.py", "data/tree.py"} <= files
    own = {file.removeprefix("nn/quantizers/") for file in files if "quantizers/" in file}
    assert {"base.py", "learned.py"} <= own
    assert not own & {"__init__.py", "dorefa.py", "absmean.py", "stochastic.py"}
    assert not [file for file in files if file.startswith(("sweep", "report", "tracking"))]


def test_a_new_package_counts_unless_it_is_known_to_compute_no_run(tmp_path, monkeypatch):
    for name in ("novel/part.py", "report/part.py", "tables.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    monkeypatch.setattr(code, "PACKAGE", tmp_path)
    assert code.qtl_files() == [tmp_path / "novel/part.py"]


def test_every_python_gives_the_same_digest(tmp_path):
    """Its parts are those whose syntax trees or printed forms differ from 3.11 to 3.13."""
    source = """
class Shown:
    def show(self, x, *, width=3):
        return {**x, None: u"é\\U0001fae8"}, f"{x['a']!r:>{width}} " "{}" f"{x=}{x:{width}}"
"""
    (tmp_path / "shown.py").write_text(source, encoding="utf-8")
    assert code.read(tmp_path / "shown.py").digest == "6e7247ff6af39ee4"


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
