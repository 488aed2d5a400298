"""`data=files` with labels."""

import logging
import os
from pathlib import Path

import pytest

from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.tree import Shape
from qtl.data.trees import Chain
from qtl.data.vectors import Vectors
from qtl.errors import QtlError


def write(labels, header="text,label", name="train.csv", more=()):
    second = "," * (header.count(",") - 1)
    rows = [
        f"{name} has {n}{second and ',a cat runs'},{labels[n % len(labels)]}" for n in range(30)
    ]
    Path(name).write_text("\n".join([header, *rows, *more]))
    return name


@pytest.mark.parametrize(
    ("header", "kind", "size"),
    [("text,category", "single sentences", 1), ("premise,hypothesis,gold_label", "pairs", 2)],
)
def test_words_are_labels(header, kind, size, caplog):
    caplog.set_level(logging.INFO)
    Path("v.txt").write_text("has 1 0\n")
    source = Files(write(["yes", "no", "maybe"], header))
    data = load_dataset(source, Chain(), Vectors("v.txt"), Shape.BINARY)
    assert f"trains a classifier of {kind}, with 3 labels" in caplog.text
    assert data.labels == ("maybe", "no", "yes")
    assert data.train.pairs.shape == (24, size)
    assert [data.labels[int(place)] for place in data.test.scores] == [
        ["yes", "no", "maybe"][(int(id) - 1) % 3] for id in data.test.ids
    ]


def test_whole_numbers_are_scores_unless_the_task_is_labels():
    write([10, 2, "1.0"], "a,b,label")
    assert Files("train.csv").corpus().labels == ()
    assert Files("train.csv", task="labels").corpus().labels == ("1", "2", "10")
    with pytest.raises(QtlError, match=r"single sentences need labels.*data\.task=labels"):
        Files(write([0, 1])).corpus()
    assert Files("train.csv", task="labels").corpus().labels == ("0", "1")


def test_a_dash_is_a_label_only_if_the_user_says_so():
    write(["yes", "no"], more=["a dog,-"])
    assert Files("train.csv", task="labels").corpus().labels == ("-", "no", "yes")
    assert Files("train.csv", task="labels", skip_unscored=True).corpus().labels == ("no", "yes")


def test_a_rare_label_stays_in_training():
    rare = [f"rare text {n},rare{n}" for n in "abcdef"]
    corpus = Files(write(["yes", "no"], more=rare)).corpus()
    assert set(corpus.dev.labels + corpus.test.labels) <= {"yes", "no"}
    assert len(corpus.labels) == 8


def test_a_label_that_training_never_saw_is_named_with_its_line():
    test = write(["yes", "no"], name="test.csv", more=["a dog,maybe"])
    with pytest.raises(QtlError, match=r"test\.csv, line 32: training never saw the label 'maybe'"):
        Files(write(["yes", "no"]), test=test).corpus()


@pytest.mark.parametrize(
    ("labels", "last", "settings", "message"),
    [
        ([1, 2], "N/A", {}, "line 32: the score 'N/A' is not a number"),
        ([1, 2], "high", {}, "line 32: the score 'high' is not a number"),
        (["yes", "no"], "3", {}, "line 32: '3' is among labels that are words"),
        (["yes", "no"], "Yes", {}, "line 32: the label 'Yes' is 'yes' on an earlier line"),
        (["yes", "no"], "", {}, "line 32: the label is missing"),
        (["yes"], "yes", {}, "every training example has the label 'yes'"),
        ([1, 2], "2.5", {"task": "labels"}, "line 32: the label 2.5 is neither"),
        (["yes", "no"], "no", {"task": "scores"}, "line 2: the score 'yes' is not a number"),
        (["yes", "no"], "no", {"range": [0, 1]}, "data.range is for scores"),
    ],
)
def test_a_slip_changes_no_task(labels, last, settings, message):
    with pytest.raises(QtlError, match=message):
        Files(write(labels, "a,b,label", more=[f"x,y,{last}"]), **settings).corpus()


def test_a_second_column_of_text_is_not_overlooked():
    with pytest.raises(QtlError, match=r"may hold single sentences, or go with 'answer'"):
        Files(write(["yes", "no"], "question,answer,label")).corpus()
    assert Files("train.csv", columns=["question", "answer", "label"]).corpus().train.right
    assert not Files("train.csv", columns=["question", "label"]).corpus().train.right


def test_banking77_loads_as_it_is():
    folder = Path(os.environ.get("QTL_MIRROR", "")) / "banking77"
    if not folder.exists():
        pytest.skip("needs Banking77 in QTL_MIRROR")
    corpus = Files(folder / "train.csv", test=folder / "test.csv").corpus()
    assert len(corpus.labels) == 77
    assert (len(corpus.train) + len(corpus.dev), len(corpus.test)) == (10_003, 3080)
    assert set(corpus.dev.labels) == set(corpus.labels)
