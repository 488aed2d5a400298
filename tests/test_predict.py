import csv
import io
import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import qtl
from qtl.data.demo import Demo
from qtl.data.files import Files
from qtl.data.pairs import read_pairs, write_pairs
from qtl.data.trees import Chain, Given
from qtl.data.vectors import Vectors
from qtl.predict import main
from qtl.tracking.recording import record
from qtl.training.settings import Model, Recipe, Settings

DEMO = Demo(train_pairs=50, dev_pairs=10, test_pairs=10)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """The folders of two small runs, by their kind of trees."""
    folders = {}
    for trees in (Chain(), Given()):
        folders[trees.kind] = tmp_path_factory.mktemp(trees.kind)
        settings = Settings(Model(hidden=8), recipe=Recipe(epochs=1), data=DEMO, trees=trees)
        qtl.train(settings).save(folders[trees.kind])
    return folders


@pytest.fixture
def predict(runs, capfd):
    """Run the command on pairs.csv, at first the test split. Returns its output and its errors."""

    def run(*arguments, trees="chain"):
        main([str(runs[trees] / "model.safetensors"), "pairs.csv", *arguments])
        return capfd.readouterr()

    test = DEMO.corpus().test
    write_pairs("pairs.csv", test.left, test.right, test.scores)
    return run


def column(name, text, delimiter=","):
    return [row[name] for row in csv.DictReader(io.StringIO(text), delimiter=delimiter)]


def assert_scores_are_the_runs(text, folder):
    expected = column("predicted", (folder / "predictions.tsv").read_text(), "\t")
    scores = np.array(column("predicted", text), float)
    np.testing.assert_allclose(scores, np.array(expected, float), atol=1e-3)


def test_a_run_id_stands_for_its_file(predict, runs, capfd):
    with record("a run", {}, {"signature": "any"}) as run:
        run.file(runs["chain"] / "model.safetensors")
    main([run.run_id, "pairs.csv"])
    assert_scores_are_the_runs(capfd.readouterr().out, runs["chain"])
    with pytest.raises(SystemExit, match="no model for the run"):
        main(["0" * 32, "pairs.csv"])


def test_scores_and_metrics_are_the_runs(predict, runs):
    out, err = predict()
    assert_scores_are_the_runs(out, runs["chain"])
    metrics = json.loads((runs["chain"] / "metrics.json").read_text())
    _, pearson, _, mse, *_ = err.replace(",", "").split()
    assert float(pearson) == pytest.approx(metrics["test_pearson"], abs=1e-3)
    assert float(mse) == pytest.approx(metrics["test_mse"], abs=1e-3)


def test_other_columns_are_kept_and_unreadable_rows_left_empty(predict, caplog):
    contents = "note;x;y;predicted\nmine;A dog;A wombat;"
    Path("pairs.csv").write_text(f"{contents}old\n")
    out, err = predict("--columns", "x,y")
    assert out == f"{contents}\n"
    assert "No prediction for 1 of 1 rows (line 2): over a quarter" in err
    assert "wombat" not in err + caplog.text

    out, err = predict("--columns", "x,y", "--unknown", "zeros")
    assert 1 <= float(*column("predicted", out, ";")) <= 5
    assert err == "Unknown words were read as zeros in 1 of 1 rows.\n"


@pytest.mark.parametrize(
    ("contents", "flags", "rows"),
    [
        ("query,faq\nA dog is running.,A cat is running.\n", ["--columns", "1,2"], 1),
        ("query,faq,match\nA dog is running,A cat is running,1\n", [], 1),
        ('a,b,score\nA dog,A cat,"1,000"\nA man,A cat,950\n', [], 2),
        ("a,b,score\nA dog,A cat,N/A\nA man,A cat,1\n", [], 2),
        ("a,b,label\nA dog,A cat,NEUTRAL\n", [], 1),
    ],
)
def test_following_the_advice_works(predict, contents, flags, rows):
    Path("pairs.csv").write_text(contents)
    with pytest.raises(SystemExit) as caught:
        predict(*flags, "--out", "pairs.csv")
    assert Path("pairs.csv").read_text() == contents
    advice = re.findall(r"--skip-unscored|--\w+ [\w,]+", str(caught.value))
    assert advice
    for flag in set(advice) - {"--header 0"}:
        scores = column("predicted", predict(*flags, *flag.split(), "--unknown", "zeros").out)
        assert len([*map(float, scores)]) == rows


def test_a_title_is_not_lost_to_the_output(predict):
    Path("pairs.csv").write_text("My pairs\na,b\nA dog,A cat\n")
    with pytest.raises(SystemExit, match="lose the lines above its header"):
        predict("--out", "pairs.csv")


def test_batches_give_the_figures_of_the_whole(predict, monkeypatch):
    whole = predict()
    monkeypatch.setattr("qtl.data.table._BATCH_ROWS", 3)
    assert predict().err == whole.err


@pytest.mark.parametrize("name", ["pairs.csv", "new/out.tsv", "out.jsonl"])
def test_the_output_can_be_read_again(predict, name):
    before = read_pairs("pairs.csv")
    assert predict("--out", name).out == ""
    after = read_pairs(name, ["sentence1", "sentence2", "predicted"])
    assert (after.left, after.right) == (before.left, before.right)


@pytest.mark.parametrize("task", ["sentiment", "duplicates"])
def test_a_classifier_writes_its_label_and_the_probability(task, capfd):
    demo = Demo(train_pairs=100, dev_pairs=20, test_pairs=20, task=task)
    result = qtl.train(Settings(Model(hidden=8), recipe=Recipe(epochs=2), data=demo, trees=Chain()))
    result.save(Path())
    test, model = demo.corpus().test, qtl.load("model.safetensors", unknown="zeros")
    header = ["text"] if model.sentences == 1 else ["a", "b"]
    rows = [[*texts, label] for texts, label in zip(test.examples, test.labels, strict=True)]
    with Path("new.csv").open("w") as file:
        csv.writer(file).writerows([[*header, "label"], *rows])
    main(["model.safetensors", "new.csv", "--unknown", "zeros"])
    out, err = capfd.readouterr()
    labels = column("predicted", out)
    assert labels == model.classify_many(test.examples)
    chosen = model.probabilities(test.examples)[range(20), [*map(model.labels.index, labels)]]
    assert [*map(float, column("predicted_probability", out))] == pytest.approx(chosen, abs=1e-5)
    assert f"Accuracy {result.metrics['test_accuracy']:.4f}, on 20 " in err

    unread, foreign = ["wombat wombat"] * model.sentences, test.examples[0]
    with Path("new.csv").open("w") as file:
        csv.writer(file).writerows([[*header, "label"], [*unread, ""], [*foreign, "odd"]])
    main(["model.safetensors", "new.csv"])
    out, err = capfd.readouterr()
    assert column("predicted", out) == ["", labels[0]]
    assert "1 rows have a label that the model lacks" in err


def test_scores_of_two_values_get_a_label_too(capfd):
    pairs = Demo(train_pairs=100).corpus().train
    write_pairs("pairs.csv", pairs.left, pairs.right, pairs.scores > 3)
    data = Files("pairs.csv")
    Path("v.txt").write_text("a 1 0\ndog 0 1\nis 1 1\n")
    settings = Settings(
        Model(hidden=8), recipe=Recipe(epochs=1), data=data, trees=Chain(), vectors=Vectors("v.txt")
    )
    qtl.train(settings).save(Path())
    main(["model.safetensors", "pairs.csv", "--unknown", "zeros"])
    labels = qtl.load("model.safetensors", unknown="zeros").classify_many(pairs.examples)
    assert [*map(float, column("predicted_label", capfd.readouterr().out))] == labels


def test_formulas_stay_text(predict):
    Path("pairs.csv").write_text("=1+1 dog,@cat,-1\n-a dog,+cat,2\n")
    out = predict().out
    assert column("sentence1", out) == ["'=1+1 dog", "'-a dog"]
    assert column("sentence2", out) == ["'@cat", "'+cat"]
    assert column("score", out) == ["-1", "2"]


def test_a_failure_names_the_line_and_destroys_nothing(predict, runs):
    contents = f"a,b\nA dog,A cat\nA dog,{'cat ' * 2001}\n"
    Path("pairs.csv").write_text(contents)
    with pytest.raises(SystemExit, match=r"pairs\.csv, line 3: .*2,001 words"):
        predict("--out", "pairs.csv")
    assert Path("pairs.csv").read_text() == contents
    with pytest.raises(SystemExit, match="would overwrite"):
        predict("--out", str(runs["chain"] / "model.safetensors"))


def test_a_model_takes_other_trees_only_when_told(predict, runs):
    data = Settings(data=DEMO).dataset()
    with Path("p.conllu").open("w") as file:
        for tree in data.trees:
            for n, (word, parent) in enumerate(zip(tree.words, tree.parents, strict=True), 1):
                print(n, word, *"____", parent, "dep", *"__", sep="\t", file=file)
            print(file=file)
    assert_scores_are_the_runs(predict("--parses", "p.conllu", trees="given").out, runs["given"])

    with pytest.raises(SystemExit, match=r"^Error: (?!pairs).*synthetic demo"):
        predict(trees="given")
    with pytest.raises(SystemExit, match="--trees given"):
        predict("--parses", "p.conllu")
    assert len(column("predicted", predict("--trees", "chain", trees="given").out)) == 10
    assert len(column("predicted", predict("--trees", "given", "--parses", "p.conllu").out)) == 10


def test_the_command_imports_nothing_heavy(predict, runs):
    model = runs["chain"] / "model.safetensors"
    command = [sys.executable, "-X", "importtime", "-m", "qtl.predict", model, "pairs.csv"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stdout == predict().out
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "numpy" in imported
    assert not imported & {"torch", "hydra", "mlflow", "pandas", "tqdm", "filelock", "stanza"}
