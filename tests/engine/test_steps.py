"""The cache of compiled kernels, through `qtl.load` in processes of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qtl
from qtl.cache import cache_dir

MODEL = Path(__file__).parents[1] / "runtime/released/format1-childsum.safetensors"
SCORE = f"import qtl; print(qtl.load({str(MODEL)!r}).score('a dog', 'a man is running'))"


def score(before="", **variables):
    """The score, and whether anything was compiled."""
    env = {name: value for name, value in (os.environ | variables).items() if value}
    command = [sys.executable, "-c", before + SCORE]
    done = subprocess.run(command, env=env, capture_output=True, text=True, check=True)
    return pytest.approx(float(done.stdout), abs=1e-5), "Compiling" in done.stderr


@pytest.fixture
def right():
    return qtl.load(MODEL).score("a dog", "a man is running")


@pytest.fixture
def warm(right, tmp_path):
    shutil.copytree(cache_dir() / "kernels", tmp_path / "cache/kernels")
    return tmp_path / "cache"


def test_damaged_files_are_made_anew(warm, right):
    for number, file in enumerate(sorted(warm.glob("kernels/*"))):
        code = file.read_bytes()
        file.write_bytes([code[:100], code[:50] + bytes(len(code) - 50), b""][number % 3])
    assert score(QTL_CACHE=str(warm)) == (right, True)
    assert score(QTL_CACHE=str(warm)) == (right, False)


def test_a_warm_cache_is_only_read_and_needs_no_numba(warm, right):
    before = {file: file.stat().st_mtime_ns for file in warm.rglob("*")}
    assert score("import sys; sys.modules['numba'] = None; ", QTL_CACHE=str(warm)) == (right, False)
    assert {file: file.stat().st_mtime_ns for file in warm.rglob("*")} == before


def test_another_processor_takes_none_of_this_ones_code(warm, right):
    before = {file: file.read_bytes() for file in warm.glob("kernels/*")}
    assert score(QTL_CACHE=str(warm), NUMBA_CPU_NAME="generic") == (right, True)
    assert {file: file.read_bytes() for file in before} == before


def test_without_a_home_folder(right):
    no_user = "import pwd; pwd.getpwuid = lambda uid: {}[uid]; "
    assert score(no_user, HOME="", QTL_CACHE="", XDG_CACHE_HOME="") == (right, True)
