import logging
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from omegaconf import OmegaConf

from qtl.errors import QtlError
from qtl.sweep.composer import Composer
from qtl.sweep.overrides import written
from qtl.sweep.request import Request


@pytest.fixture(scope="module")
def composer():
    return Composer()


def jobs_of(composer, overrides):
    return Request(composer, overrides).jobs


def as_dicts(jobs):
    return [dict(override.split("=", 1) for override in job) for job in jobs]


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def test_the_tables_have_34_cells_for_each_of_five_seeds(composer):
    jobs = as_dicts(jobs_of(composer, ["experiment=tables"]))
    assert Counter(job["seed"] for job in jobs) == dict.fromkeys("01234", 34)
    cells = Counter((job["model"], job["quant"], job.get("layernorm", "off")) for job in jobs)
    assert len(cells) == 18
    assert all(count == (5 if cell[1] == "none" else 10) for cell, count in cells.items())


def test_the_command_line_overrides_every_grid(composer):
    jobs = as_dicts(jobs_of(composer, ["seed=7,8", "+experiment=tables", "data=demo"]))
    assert Counter((job["seed"], job["data"]) for job in jobs) == {
        ("7", "demo"): 34,
        ("8", "demo"): 34,
    }


def test_a_grid_is_a_line_or_a_list(tmp_path):
    grids = "grids:\n- quant=bc,tc seed=3\n- ['quant=bwn', 'model.hidden=8,16']\n"
    write(tmp_path / "experiment/mine.yaml", f"# @package _global_\n{grids}")
    assert [job[1:] for job in jobs_of(Composer(tmp_path), ["experiment=mine"])] == [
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
        ["readout=residual", "activations={bits:4}", "quant_for.U=lsq2", "quant_for.U.group=4"],
    ],
)
def test_the_shortcut_composes_what_hydra_does(composer, overrides):
    composer.config([o for o in overrides if "." not in o] + ["seed=9"])  # leaves no trace
    hydras = OmegaConf.to_container(composer.whole(composer.spelled_out(overrides)))
    del hydras["hydra"]
    expected = OmegaConf.to_container(OmegaConf.create(hydras), resolve=True)
    assert composer.config(overrides).values == expected


def test_a_grid_may_choose_another_experiment_but_not_its_own(tmp_path):
    head = "# @package _global_\n"
    write(
        tmp_path / "experiment/inner.yaml", f"{head}recipe: {{epochs: 3}}\ngrids: ['quant=bc,tc']"
    )
    write(tmp_path / "experiment/outer.yaml", f"{head}grids: ['experiment=inner seed=5', seed=6]")
    write(tmp_path / "experiment/loop.yaml", f"{head}grids: [experiment=loop]")
    configs = Request(Composer(tmp_path), ["experiment=outer"]).configs
    assert [
        (c.choices["quant"], c.values["seed"], c.values["recipe"]["epochs"]) for c in configs
    ] == [
        ("bc", 5, 3),
        ("tc", 5, 3),
        ("none", 6, 10),
    ]
    with pytest.raises(QtlError, match="grids of experiment=loop choose it"):
        Request(Composer(tmp_path), ["experiment=loop"])


@settings(max_examples=60)
@given(st.text("ab1. é,~()[]{}$'\"=:\\-", max_size=8) | st.sampled_from(["null", "1e3", "True"]))
def test_any_text_is_written_so_that_it_reads_back(composer, text):
    config = composer.config(["data=files", f"data.name={written(text)}"])
    assert config.values["data"]["name"] == text


def path_in(composer, typed):
    (job,) = jobs_of(composer, ["data=files", f"data.train={typed}"])
    return composer.config(job).values["data"]["train"]


@pytest.mark.parametrize(
    "path",
    ["données.csv", "~/a.csv", "pairs (1).csv", "Ann's & Bo's [v2].tsv", "a=b.csv", r"C:\é\a.csv"],
)
def test_ordinary_paths_need_no_quoting(composer, path):
    assert path_in(composer, path) == path


def test_a_comma_sweeps_unless_it_is_in_the_name_of_a_file(composer, tmp_path):
    assert len(jobs_of(composer, ["data=files", "data.train=é, final.csv"])) == 2
    (tmp_path / "é, final.csv").touch()
    assert path_in(composer, "é, final.csv") == "é, final.csv"


def test_lists_hold_ordinary_paths(composer):
    (job,) = jobs_of(composer, ["data=files", "data.parses=[~/é.conllu, 'b (1).txt']"])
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
        ("quant_for.W=bnw", "quant_for.W=bnw: no such option. Choose from .*bwn"),
        ("bwn", "not of the form key=value"),
        ("recipe.lr=interval(0,1)", "a list or a range.*hydra/sweeper=optuna"),
        ("recipe.lr=${nothing}", "'nothing' not found"),
        ("~quant", "needs a choice for quant"),
    ],
)
def test_mistakes_are_named(composer, override, message):
    with pytest.raises(QtlError, match=message):
        [composer.config(job) for job in jobs_of(composer, [override])]


def test_broken_yaml_is_named(tmp_path):
    write(tmp_path / "quant/mine.yaml", "_target_: [unclosed\n")
    with pytest.raises(QtlError, match=r"mine\.yaml"):
        Composer(tmp_path).config(["quant=mine"])


def test_a_users_file_replaces_a_built_in_one_but_is_not_stock(tmp_path, caplog):
    write(tmp_path / "quant/twn.yaml", "_target_: qtl.nn.quantizers.TWN\nthreshold: 0.1\n")
    composer = Composer(tmp_path)
    config = composer.config(["quant=twn"])
    assert config.values["quant"]["threshold"] == 0.1
    assert composer.stock.of_choices(config.choices).values["quant"]["threshold"] == 0.7
    with caplog.at_level(logging.INFO):
        composer.announce_replacements()
    assert "twn.yaml in place of the built-in" in caplog.text
