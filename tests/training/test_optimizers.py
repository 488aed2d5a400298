import pytest
import torch

from qtl.training.optimizers import OPTIMIZERS, WARM_UP, one_cycle


@pytest.mark.parametrize(
    ("name", "plain"), [("adagrad", torch.optim.Adagrad), ("adamw", torch.optim.AdamW)]
)
def test_steps_are_those_of_torch_optim(name, plain):
    torch.manual_seed(0)
    ours = [torch.randn(5, 7), torch.randn(3)]
    theirs = [parameter.clone() for parameter in ours]
    optimizer, reference = OPTIMIZERS[name](ours, 0.1), plain(theirs, lr=0.05, weight_decay=0.1)
    for _ in range(5):
        gradients = [torch.randn(7, 5).T, torch.randn(3)]
        for parameter, gradient in zip(theirs, gradients, strict=True):
            parameter.grad = gradient.clone()
        optimizer.step(gradients, 0.05)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_one_cycle():
    points = 0, WARM_UP / 2, WARM_UP, (1 + WARM_UP) / 2, 1
    assert [*map(one_cycle, points)] == pytest.approx([0, 0.5, 1, 0.5, 0])
