"""The manual's fenced examples, run in their order on the page."""

import doctest
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import qtl

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(r"(?:^`([\w/.]+)`:\n\n)?^```(\w+)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def follow(page):
    """Write the files that the page shows, and run its code. Return what the commands print."""
    printed = ""
    for name, language, code in BLOCK.findall((ROOT / "docs" / page).read_text()):
        file = Path(name or "example.py")
        if name or language == "python":
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(code)
        if language == "python" and not name:
            runpy.run_path(str(file))
        for line in code.splitlines() if language == "sh" else []:
            python, *arguments = shlex.split(line, comments=True)
            assert python == "python"
            printed += subprocess.check_output([sys.executable, *arguments], text=True)
    return printed


def test_a_run_from_python(capsys):
    follow("method.md")
    *_, pearson, score = capsys.readouterr().out.splitlines()
    assert float(pearson) > 0.5
    assert 1 <= float(score) <= 5


def test_a_quantizer_of_ones_own():
    table = follow("quantizers.md").splitlines()
    (row,) = [line for line in table if re.match(r"\W*powers\b.*±", line)]
    assert float(re.search(r"(0\.\d+) ±", row)[1]) > 0


def test_a_cell_of_ones_own_and_its_file_without_its_code():
    assert "2 finished" in follow("cells.md")
    shutil.rmtree("mine")
    for file in Path("multirun").glob("*/*/model.safetensors"):
        model = qtl.load(file, trees="balanced")
        assert model.score("a dog is running", "a dog is running") > model.score(
            "a dog is running", "the man is sleeping"
        )
    assert model.matrices()["Key"].shape == (1, 50, 50)


def test_ablations(capsys):
    assert "2 finished" in follow("ablations.md")
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "(3, 32, 32)",
        "(4, 2, 32)",
        "torch.Size([3, 32, 32])",
    ]


def test_labels(capsys):
    follow("labels.md")
    label, many, labels = capsys.readouterr().out.splitlines()
    assert repr(label) in labels and many[1:-1] in labels


def test_sweeps_and_the_table_that_their_summary_offers():
    printed = follow("sweeps.md")
    assert re.findall(r"^(\d+) finished\.", printed, re.MULTILINE)[0] == "1"
    *_, offered = re.findall(r"seeds: python (.*)", printed)
    table = subprocess.check_output([sys.executable, *shlex.split(offered)], text=True)
    assert re.search(r"^\| twn +\| 50 +\| 3 +\|", table, re.MULTILINE)


def test_tables_of_ones_own_and_from_a_file():
    Path("results").mkdir()
    shutil.copy(ROOT / "results/runs.csv", "results")
    follow("tables.md")
    assert len(Path("results/demo/by-quant.csv").read_text().splitlines()) == 1 + 3
    for page in Path("results").glob("*.md"):
        assert page.read_text() == (ROOT / page).read_text()
    assert Path("results/table1.md").exists()


def test_shipping_a_model(capsys):
    follow("runtime.md")
    alike, unlike, shape, _, nearest, *_ = capsys.readouterr().out.splitlines()
    assert float(alike) > float(unlike.strip("[]"))
    assert shape == "(1, 150)"
    assert nearest.startswith("['A dog is running.'")


def test_loading_a_data_set(capsys):
    follow("data.md")
    assert "Tree(" in capsys.readouterr().out


def test_making_trees():
    outcome = doctest.testfile(str(ROOT / "docs/trees.md"), module_relative=False)
    assert outcome.attempted > 0 == outcome.failed


def test_the_readmes_figures_are_those_in_results():
    results = "".join(file.read_text() for file in ROOT.glob("results/*.md"))
    prose = re.sub(r"^    .*", "", (ROOT / "README.md").read_text(), flags=re.MULTILINE)
    figures = re.findall(r"\d\.\d{4}(?: ± \d\.\d{4})?|[\d.]+×|\d{3},\d{3}", prose)
    assert len(figures) > 30
    assert [figure for figure in figures if figure not in results] == []


@pytest.mark.parametrize("page", ["README.md", *ROOT.glob("docs/*.md")], ids=lambda p: Path(p).name)
def test_links_lead_somewhere(page):
    page = ROOT / page
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_teaching():
    assert "1 finished" in follow("distillation.md")
    assert len(Path("taught/pairs.tsv").read_text().splitlines()) == 1 + 2000
