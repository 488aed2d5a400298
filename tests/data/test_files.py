import logging
from pathlib import Path

import numpy as np
import pytest

from qtl.data.files import Files
from qtl.data.load import load_dataset
from qtl.data.tree import Shape
from qtl.data.trees import Chain, Given
from qtl.data.vectors import Vectors
from qtl.errors import QtlError

ROWS = [(f"A dog sees {n}", f"The Cat sees {n}", n % 9 / 2 + 0.25) for n in range(40)]
OTHERS = [(f"A fox sees {n}", "A dog", n % 5) for n in range(10)]
WORDS = ["unused", "a", "cat", "Cat", "dog", "sees", "the", "spare", "fox"]


def write(name, rows):
    Path(name).write_text("a,b,score\n" + "".join(f"{a},{b},{score}\n" for a, b, score in rows))
    return name


def load(source, trees=None, words=WORDS, **vectors):
    Path("v.txt").write_text("".join(f"{word} {n} 0.5\n" for n, word in enumerate(words)))
    return load_dataset(source, trees or Chain(), Vectors("v.txt", **vectors), Shape.DEPENDENCY)


def test_missing_splits_are_cut_from_the_training_file(caplog):
    caplog.set_level(logging.INFO)
    corpus = Files(write("train.csv", ROWS)).corpus()
    assert "32 train, 4 dev, 4 test" in caplog.text
    assert sorted(corpus.train.left + corpus.dev.left + corpus.test.left) == sorted(
        row[0] for row in ROWS
    )
    assert corpus.dev.ids == ("5", "21", "23", "26")  # the same in every release

    with_test = Files("train.csv", test=write("test.csv", OTHERS[:3])).corpus()
    assert (len(with_test.train), with_test.dev.ids, len(with_test.test)) == (36, corpus.dev.ids, 3)


def test_copies_of_a_pair_stay_on_one_side():
    mirrored = [(b.upper(), a.replace(" ", "  "), score) for a, b, score in ROWS]
    corpus = Files(write("train.csv", ROWS + mirrored + ROWS)).corpus()
    numbers = [
        {text.split()[-1] for text in split.left}
        for split in (corpus.train, corpus.dev, corpus.test)
    ]
    assert [len(split) for split in numbers] == [32, 4, 4]
    assert len(corpus.dev) == 12


def test_pairs_shared_with_training_are_counted_and_refused_if_most(caplog):
    write("train.csv", ROWS)
    mirrored = [(b.lower(), a, score) for a, b, score in ROWS[:2]]
    Files("train.csv", dev=write("dev.csv", OTHERS + mirrored)).corpus()
    assert "dev.csv: 2 of the 12 dev pairs are also training pairs" in caplog.text
    with pytest.raises(QtlError, match="40 of the 40 test pairs are also training pairs"):
        Files("train.csv", test="train.csv").corpus()


@pytest.mark.parametrize(
    ("column", "marks"),
    [("split", ["train", "dev", "test"]), ("SemEval_set", ["TRAIN", "TRIAL", "TEST"])],
)
def test_a_split_column_is_honoured(column, marks):
    rows = [f"{a},{b},{score},{marks[n % 3]}" for n, (a, b, score) in enumerate(ROWS[:9])]
    Path("all.csv").write_text("\n".join([f"a,b,score,{column}", *rows]))
    for source in (Files("all.csv"), Files("all.csv", "all.csv", "all.csv")):
        corpus = source.corpus()
        assert [split.lines for split in (corpus.train, corpus.dev, corpus.test)] == [
            (2, 5, 8), (3, 6, 9), (4, 7, 10),
        ]  # fmt: skip
    Path("all.csv").write_text("\n".join([f"a,b,score,{column}", *rows, "x,y,1,tset"]))
    with pytest.raises(QtlError, match=r"line 11: .*'tset', not train, dev or test"):
        Files("all.csv").corpus()


def test_rows_without_a_score_are_skipped_only_on_request():
    write("train.csv", [*ROWS, ("x", "y", "N/A"), ("y", "z", "")])
    with pytest.raises(QtlError, match=r"line 42: the score 'N/A' .*data\.skip_unscored=true"):
        Files("train.csv").corpus()
    corpus = Files("train.csv", skip_unscored=True).corpus()
    assert len(corpus.train) + len(corpus.dev) + len(corpus.test) == 40


def test_the_range_is_given_or_rounded_outward():
    assert Files(write("train.csv", ROWS)).corpus().score_range == (0, 5)
    assert Files("train.csv", range=[-1, 10]).corpus().score_range == (-1, 10)
    with pytest.raises(QtlError, match=r"train\.csv, line 2: the score 0\.25 is outside"):
        Files("train.csv", range=[1, 5]).corpus()
    with pytest.raises(QtlError, match=r"dev\.csv, line 3: .*data\.range"):
        Files("train.csv", write("dev.csv", [ROWS[0], ("x", "y", 45)])).corpus()


@pytest.mark.parametrize(
    ("rows", "message"), [(ROWS[:5], "too few"), ([(a, b, 1) for a, b, _ in ROWS], "every score")]
)
def test_files_with_nothing_to_learn_are_refused(rows, message):
    with pytest.raises(QtlError, match=message):
        Files(write("train.csv", rows)).corpus()


@pytest.mark.parametrize(
    "setting",
    [{"train": None}, {"range": [5, 0]}, {"range": [1]}, {"columns": "aab"}, {"name": "sick"}],
)
def test_meaningless_settings_are_refused(setting):
    with pytest.raises(QtlError, match=f"data.{next(iter(setting))}"):
        Files(**{"train": "train.csv"} | setting)


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    source = Files("~/a.csv", parses="~/a.conllu")
    assert source.editable_files == (tmp_path / "a.csv", tmp_path / "a.conllu")


def test_the_vocabulary_is_the_words_used_in_any_split(caplog):
    caplog.set_level(logging.INFO)
    test = write("test.csv", [("A fox", "the dog", 1), ("A fox", "a dog", 2)])
    data = load(Files(write("train.csv", ROWS), test=test))
    assert data.vocabulary.words == ("a", "Cat", "dog", "sees", "the", "fox")
    rows = data.vocabulary.rows(["A", "Cat", "7"])
    assert np.array_equal(data.vectors[rows], [[1, 0.5], [3, 0.5], [0, 0]])
    assert "24.5% of the words in the text are unknown" in caplog.text  # 80 of 326


def test_extra_words_are_the_first_further_ones():
    data = load(Files(write("train.csv", ROWS)), extra_words=3)
    assert data.vocabulary.words == tuple(WORDS[:-1])


def test_wrong_vectors_are_refused():
    with pytest.raises(QtlError, match=r"100\.0% .* wrong ones"):
        load(Files(write("train.csv", ROWS)), words=["chien", "chat"])


def test_an_edited_file_is_read_again_and_only_contents_count():
    source = Files(write("train.csv", ROWS))
    first = load(source)
    assert load(source, bits=1) is first
    assert load(Files(write("copy.csv", ROWS), name="copy")).digest == first.digest
    assert load(source, words=WORDS[::-1]).digest != first.digest
    write("train.csv", [(*ROWS[0][:2], 0.75), *ROWS[1:]])
    assert load(source).train.scores[0] == 0.75
    assert load(source).digest != first.digest


def test_a_text_past_the_limit_is_named_by_its_line():
    with pytest.raises(QtlError, match=r"train\.csv, line 42: .*2,001 words"):
        load(Files(write("train.csv", [*ROWS, ("dog", "cat " * 2001, 1)])))


def test_given_trees_come_from_the_parses():
    def parse(*texts):
        Path("p.conllu").write_text(
            "\n".join(
                "".join(
                    f"{n + 1}\t{word}\t_\t_\t_\t_\t{n}\tdep\t_\t_\n"
                    for n, word in enumerate(text.split())
                )
                for text in texts
            )
        )

    source = Files(write("train.csv", ROWS), parses=["p.conllu"])
    texts = [text for row in ROWS for text in row[:2]]
    parse(*texts)
    data = load(source, Given())
    assert {tree.parents for tree in data.trees} == {(0, 1, 2, 3)}
    assert data.trees_origin == {"kind": "given", "source": "the parses in p.conllu"}

    parse(*texts[:-1])
    with pytest.raises(QtlError, match=r"train\.csv, line 41: 'The Cat sees 39' has no tree"):
        load(source, Given())
    with pytest.raises(QtlError, match=r"needs data\.parses"):
        load(Files("train.csv"), Given())
