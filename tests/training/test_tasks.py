import csv
import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

import qtl
from qtl import Model, QtlError, Recipe, Settings
from qtl.data.demo import Demo
from qtl.nn.quantizers import BWN
from qtl.training.tasks import Relatedness
from qtl.training.trainer import Trainer
from tests.parts import small


def relatedness(score_range):
    split = SimpleNamespace(scores=np.arange(3))
    return Relatedness(SimpleNamespace(score_range=score_range, train=split, dev=split, test=split))


def rows(file):
    with file.open() as lines:
        return list(csv.DictReader(lines, delimiter="\t"))


def test_targets_share_a_score_between_its_neighbours():
    p = relatedness((1, 5)).targets(np.array([1.0, 3.6, 5.0]), 5)
    wanted = [[1, 0, 0, 0, 0], [0, 0, 0.4, 0.6, 0], [0, 0, 0, 0, 1]]
    torch.testing.assert_close(p, torch.tensor(wanted))


@pytest.mark.parametrize("score_range", [(1, 5), (0, 5), (0, 1), (-100, 100)])
def test_a_target_stands_for_its_score_on_any_scale(score_range):
    scores = np.linspace(*score_range, 23)
    p = relatedness(score_range).targets(scores, 7).numpy()
    np.testing.assert_allclose(p @ np.linspace(*score_range, 7), scores, atol=1e-4)


def test_the_loss_is_kl_over_classes_summed_over_pairs():
    task = relatedness((1, 5))
    guess = torch.tensor([[0.1, 0.1, 0.2, 0.5, 0.1], [0.5, 0.2, 0.1, 0.1, 0.1]])
    wanted = (0.4 * math.log(0.4 / 0.2) + 0.6 * math.log(0.6 / 0.5) + math.log(1 / 0.5)) / 5
    loss = task.loss(guess.log(), task.targets(np.array([3.6, 1.0]), 5))
    assert loss.item() == pytest.approx(wanted, rel=1e-5)


@pytest.mark.parametrize(
    ("task", "cell"),
    [("entailment", "childsum"), ("duplicates", "gru"), ("sentiment", "binary")],
)
def test_a_classifier_learns_and_its_file_gives_the_runs_labels(task, cell, tmp_path):
    settings = Settings(Model(cell, 32), BWN(), recipe=Recipe(lr=0.05), data=Demo(task=task))
    result, data = qtl.train(settings), settings.dataset()
    model, metrics = qtl.load(result.save(tmp_path)), result.metrics
    examples = [[data.trees[sentence] for sentence in pair] for pair in data.test.pairs]
    gold = [data.labels[int(place)] for place in data.test.scores]
    labels = model.classify_many(examples)

    assert labels == [row["predicted"] for row in rows(tmp_path / "predictions.tsv")]
    assert labels == result.predictions.tolist()
    assert model.classify(*examples[5]) == labels[5]
    assert metrics["test_accuracy"] == np.mean(np.array(labels) == gold)
    assert metrics["test_accuracy"] > max(map(gold.count, gold)) / len(gold) + 0.1
    assert ("test_auc" in metrics) == (model.threshold is not None) == (len(data.labels) == 2)
    assert not any("pearson" in name for name in metrics)
    np.testing.assert_allclose(model.probabilities(examples).sum(1), 1, atol=1e-5)
    for row in rows(tmp_path / "confusion.tsv"):
        pairs = [*zip(gold, labels, strict=True)]
        for label in data.labels:
            assert int(row[f"predicted {label}"]) == pairs.count((row["gold"], label))
    with pytest.raises(QtlError, match="gives labels, not scores"):
        model.score(*examples[0] * (3 - len(examples[0])))

    qtl.train(small()).save(tmp_path)
    assert not (tmp_path / "confusion.tsv").exists()


def test_every_labelled_node_takes_a_loss():
    settings = small("binary", data=Demo(10, 10, 10, task="sentiment"))
    result, data = qtl.train(settings), settings.dataset()
    trees, targets = Trainer(result.network, result.task, settings).batch(np.array([0]))
    (sentence,) = data.train.pairs[0]
    assert targets.tolist() == [*data.node_labels[sentence]]

    h = torch.from_numpy(qtl.load(result.save(".")).states(data.trees[sentence])[:, 0])
    wanted = h @ result.network.head.out()[0].T + result.network.head.out_bias
    torch.testing.assert_close(result.network(trees)["logits"], wanted, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("model", "task", "message"),
    [
        (Model(classes=3), "entailment", "model.classes is for scores"),
        (Model(head_hidden=9), "sentiment", "model.head_hidden is for pairs"),
    ],
)
def test_sizes_that_a_task_has_no_use_for_are_refused(model, task, message):
    with pytest.raises(QtlError, match=message):
        qtl.train(replace(small(data=Demo(10, 10, 10, task=task)), model=model))
