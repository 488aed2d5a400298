import logging
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from qtl.errors import QtlError
from qtl.sweep.composer import Composer


@pytest.fixture(scope="module")
def composer():
    return Composer()


def as_dicts(jobs):
    return [dict(override.split("=", 1) for override in job) for job in jobs]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_tables_have_34_cells_for_each_of_five_seeds(composer):
    jobs = as_dicts(composer.jobs(["experiment=tables"]))
    assert Counter(job["seed"] for job in jobs) == dict.fromkeys("01234", 34)
    cells = Counter((job["model"], job["quant"], job.get("layernorm", "off")) for job in jobs)
    assert len(cells) == 18
    assert all(count == (5 if cell[1] == "none" else 10) for cell, count in cells.items())


def test_the_command_line_overrides_every_grid(composer):
    jobs = as_dicts(composer.jobs(["seed=7,8", "+experiment=tables", "data=demo"]))
    assert Counter((job["seed"], job["data"]) for job in jobs) == {
        ("7", "demo"): 34,
        ("8", "demo"): 34,
    }


def test_a_grid_is_a_line_or_a_list(tmp_path):
    grids = "grids:\n- quant=bc,tc seed=3\n- ['quant=bwn', 'model.hidden=8,16']\n"
    write(tmp_path / "experiment/mine.yaml", f"# @package _global_\n{grids}")
    assert [job[:2] for job in Composer(tmp_path).jobs(["experiment=mine"])] == [
        ["quant=bc", "seed=3"],
        ["quant=tc", "seed=3"],
        ["quant=bwn", "model.hidden=8"],
        ["quant=bwn", "model.hidden=16"],
    ]


@pytest.mark.parametrize(
    "overrides",
    [
        ["quant=twn", "quant.threshold=0.5", "recipe=paper", "recipe.lr=${quant.threshold}"],
        ["trees.lang=de", "data=files", "data.train=a.csv", "data.range=[0,5]", "seed=4"],
    ],
)
def test_the_shortcut_composes_what_hydra_does(composer, overrides):
    composer.config([o for o in overrides if "." not in o] + ["seed=9"])  # leaves no trace
    hydras = OmegaConf.to_container(composer.whole(overrides))
    del hydras["hydra"]
    expected = OmegaConf.to_container(OmegaConf.create(hydras), resolve=True)
    assert composer.config(overrides).values == expected


def path_in(composer, typed):
    (job,) = composer.jobs(["data=files", f"data.train={typed}"])
    return composer.config(job).values["data"]["train"]


@pytest.mark.parametrize(
    "path",
    ["données.csv", "~/a.csv", "pairs (1).csv", "Ann's & Bo's [v2].tsv", "a=b.csv", r"C:\é\a.csv"],
)
def test_ordinary_paths_need_no_quoting(composer, path):
    assert path_in(composer, path) == path


def test_a_comma_sweeps_unless_it_is_in_the_name_of_a_file(composer, tmp_path):
    assert len(composer.jobs(["data=files", "data.train=é, final.csv"])) == 2
    (tmp_path / "é, final.csv").touch()
    assert path_in(composer, "é, final.csv") == "é, final.csv"


def test_lists_hold_ordinary_paths(composer):
    (job,) = composer.jobs(["data=files", "data.parses=[~/é.conllu, 'b (1).txt']"])
    assert composer.config(job).values["data"]["parses"] == ["~/é.conllu", "b (1).txt"]


@settings(max_examples=60)
@given(st.text("ab é中~()[]'\"&#=:+@%\\-", max_size=8))
def test_any_file_name_survives_the_grammar(composer, stem):
    path = f"./{stem}.csv"
    parsed = composer.grammar.parse(composer.grammar.legal(f"data.train={path}"))
    assert parsed.value() == path or "\\" in path  # a backslash may be Hydra's own escape


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("quant=bwn,bnw", "quant=bnw: no such option. Choose from .*bwn"),
        ("layernorm=true", "Choose from activations, off, on"),
        ("quant=null", "Choose from"),
        ("experiment=table", "Choose from .*tables"),
        ("qunat=bwn", "qunat: no such setting. There are .*quant"),
        ("recipe.epoch=3", "recipe.epoch: no such setting. recipe=standard has .*epochs"),
        ("bwn", "not of the form key=value"),
        ("recipe.lr=interval(0,1)", "a list or a range"),
        ("recipe.lr=${nothing}", "'nothing' not found"),
        ("~quant", "needs a choice for quant"),
    ],
)
def test_mistakes_are_named(composer, override, message):
    with pytest.raises(QtlError, match=message):
        [composer.config(job) for job in composer.jobs([override])]


def test_broken_yaml_is_named(tmp_path):
    write(tmp_path / "quant/mine.yaml", "_target_: [unclosed\n")
    with pytest.raises(QtlError, match=r"mine\.yaml"):
        Composer(tmp_path).config(["quant=mine"])


def test_a_users_file_replaces_a_built_in_one_but_is_not_stock(tmp_path, caplog):
    write(tmp_path / "quant/twn.yaml", "_target_: qtl.nn.quantizers.TWN\nthreshold: 0.1\n")
    composer = Composer(tmp_path)
    config = composer.config(["quant=twn"])
    assert config.values["quant"]["threshold"] == 0.1
    assert composer.stock(config.choices).values["quant"]["threshold"] == 0.7
    with caplog.at_level(logging.INFO):
        composer.announce_replacements()
    assert "twn.yaml in place of the built-in" in caplog.text


def test_slurm_comes_with_its_preset():
    launcher = Composer(None, ["hydra/launcher=submitit_slurm"]).whole(["threads=3"]).hydra.launcher
    assert (launcher.cpus_per_task, launcher.mem_gb) == (3, 2)
