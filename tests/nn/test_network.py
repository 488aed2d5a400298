import math

import pytest
import torch

from qtl.nn.network import Head, expected_scores, summed_loss, targets


def test_targets_share_a_score_between_its_neighbours():
    p = targets(torch.tensor([1.0, 3.6, 5.0]), (1, 5), 5)
    wanted = [[1, 0, 0, 0, 0], [0, 0, 0.4, 0.6, 0], [0, 0, 0, 0, 1]]
    torch.testing.assert_close(p, torch.tensor(wanted))


@pytest.mark.parametrize("score_range", [(1, 5), (0, 5), (0, 1), (-100, 100)])
def test_a_target_stands_for_its_score_on_any_scale(score_range):
    scores = torch.linspace(*score_range, 23, dtype=torch.float64)
    back = expected_scores(targets(scores, score_range, 7).log(), score_range)
    torch.testing.assert_close(back, scores, atol=1e-4, rtol=0)


def test_the_loss_is_kl_over_classes_summed_over_pairs():
    p = targets(torch.tensor([3.6, 1.0]), (1, 5), 5)
    guess = torch.tensor([[0.1, 0.1, 0.2, 0.5, 0.1], [0.5, 0.2, 0.1, 0.1, 0.1]])
    wanted = (0.4 * math.log(0.4 / 0.2) + 0.6 * math.log(0.6 / 0.5) + math.log(1 / 0.5)) / 5
    assert summed_loss(guess.log(), p).item() == pytest.approx(wanted, rel=1e-5)


def test_the_head_follows_its_formula():
    head, (left, right) = Head(6, 4, 5), torch.randn(2, 6)
    z = head.product.weight @ (left * right) + head.distance.weight @ (left - right).abs()
    e = (head.out.weight @ (1 / (1 + (-z - head.product.bias).exp())) + head.out.bias).exp()
    torch.testing.assert_close(head(left[None], right[None])[0].exp(), e / e.sum())
