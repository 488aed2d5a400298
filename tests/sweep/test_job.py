import re
import shlex
import shutil

import pytest
import torch

from qtl.errors import QtlError
from qtl.sweep.composer import BUILT_IN, Composer
from qtl.sweep.job import Job
from qtl.sweep.options import settings_for
from qtl.sweep.request import Request
from qtl.training.settings import Settings

COMPOSER = Composer()


def job(*overrides):
    (only,) = COMPOSER.grammar.expand(["data=demo", *overrides])
    return Job(COMPOSER.config(only))


def changes(*overrides):
    return job(*overrides).changes(COMPOSER)


def test_the_command_line_and_python_have_the_same_defaults():
    composed, plain = settings_for([]), Settings()
    assert composed == Settings(trees=plain.data.default_trees)


def test_trees_default_to_those_of_the_data(own_files):
    for overrides in (["data=sick"], ["data=demo"], own_files[:3]):
        settings = settings_for(overrides)
        assert settings.trees == settings.data.default_trees


@pytest.mark.parametrize("axis", [axis for axis in COMPOSER.axes if axis != "data"])
def test_every_option_file_gives_a_job(axis):
    for option in COMPOSER.options(axis):
        assert job(f"{axis}={option}").params[axis] == option


def test_params_hold_the_axes_and_every_hyperparameter_but_no_path(own_files):
    params = job(*own_files, "quant=twn", "data.name=mine", "data.range=[0,5]", "seed=3").params
    expected = {"model": "childsum", "quant": "twn", "layernorm": "off", "recipe": "standard"}
    expected |= {"data": "mine", "seed": "3", "quant.threshold": "0.7", "model.hidden": "150"}
    assert expected.items() <= params.items()
    assert not {"data.train", "vectors.path", "threads", "device", "rerun"} & set(params)


def test_changes_are_against_the_chosen_option_files(own_files):
    assert changes("recipe=paper", "quant=tc", "seed=2", "threads=2", "recipe.lr=2.5e-2") == []
    assert changes("recipe.epochs=1", "trees=chain") == ["trees=chain", "recipe.epochs=1"]
    assert changes("vectors=pieces", "vectors.bits=2") == ["vectors=pieces", "vectors.bits=2"]
    assert changes("vectors.path=v.txt") == ["vectors.path=v.txt"]
    assert changes(*own_files[:3], "data.range=[0,5]") == []


def test_the_signature_follows_what_decides_the_result():
    same = [[], ["threads=2"], ["rerun=true"], ["recipe.head_dropout=0"], ["trees=given"]]
    assert len({job(*overrides).signature for overrides in same}) == 1
    different = [[], ["seed=1"], ["quant=bwn"], ["recipe.lr=0.1"], ["data.seed=1"], ["trees=chain"]]
    assert len({job(*overrides).signature for overrides in different}) == len(different)


def test_the_signature_follows_a_files_contents_and_not_its_path(own_files, tmp_path):
    first = job(*own_files).signature
    copy = shutil.copy(tmp_path / "données (1).csv", tmp_path / "copy.csv")
    assert job(*own_files, f"data.train={copy}").signature == first
    copy.write_text(copy.read_text() + "\nw1 w2 w3,w4,2")
    assert job(*own_files, f"data.train={copy}").signature != first


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("recipe.epochs=0", "epochs"),
        ("recipe.epochs=1.5", "recipe.epochs=1.5: it should be a valid integer"),
        ("recipe.epochs=true", "recipe.epochs=true: it should be a number"),
        ("recipe.lr=nan", "finite"),
        ("recipe.optimizer=adagard", "adagrad"),
        ("rerun=perhaps", "valid boolean"),
        ("+epochs=3", "epochs: no such setting"),
        ("recipe.epoch=3", "recipe.epoch: no such setting. Recipe has .*epochs"),
        ("quant._target_=nowhere.Mine", "cannot load nowhere.Mine"),
        ("data=files", "data.train"),
        pytest.param(
            "device=cuda",
            "(?i)cuda",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_a_meaningless_value_is_named(override, message):
    with pytest.raises(QtlError, match=message):
        job(override)


def test_a_slip_in_a_users_quantizer_is_named_with_its_line(tmp_path):
    source = "import qtl\nclass Slip(qtl.Quantizer):\n bits = 1\n def encode(self, w): w.sing()"
    (tmp_path / "slip.py").write_text(source)
    with pytest.raises(QtlError, match=r"AttributeError: .*'sing' \(.*slip.py, line 4\)"):
        settings_for(["data=demo", "quant._target_=slip.Slip"], tmp_path).check()


def test_settings_for_takes_one_run():
    assert settings_for(["quant=twn", "quant.threshold=1"]).quant.threshold == 1.0
    with pytest.raises(QtlError, match="is a sweep"):
        settings_for(["seed=0,1"])


def test_the_commands_in_the_docs_give_jobs(tmp_path):
    page = (BUILT_IN.parent / "docs/sweeps.md").read_text()
    name, text = re.search(r"`my_conf/(\S+)`:\n\n```yaml\n(.*?)```", page, re.DOTALL).groups()
    (tmp_path / name).parent.mkdir()
    (tmp_path / name).write_text(text)
    counts = []
    for line in re.findall(r"^python -m qtl.run (.*)", page, re.MULTILINE):
        overrides = [word for word in shlex.split(line) if "=" in word]
        composer = Composer(tmp_path, [o for o in overrides if o.startswith("hydra")])
        request = Request(composer, [o for o in overrides if not o.startswith("hydra")])
        counts.append(len({Job(config).signature for config in request.configs}))
    assert counts[:2] == [1, 8]
    assert counts[-1] == 15
