import pytest
import torch

from qtl.training.optimizers import OPTIMIZERS, WARM_UP, LazyAdam, one_cycle


@pytest.mark.parametrize(
    ("name", "plain"), [("adagrad", torch.optim.Adagrad), ("adamw", torch.optim.AdamW)]
)
def test_steps_are_those_of_torch_optim(name, plain):
    torch.manual_seed(0)
    ours = [torch.randn(5, 7), torch.randn(3)]
    theirs = [parameter.clone() for parameter in ours]
    optimizer, reference = (
        OPTIMIZERS[name](ours, 0.1, 0.1),
        plain(theirs, lr=0.05, weight_decay=0.1),
    )
    for _ in range(5):
        gradients = [torch.randn(7, 5).T, torch.randn(3)]
        for parameter, gradient in zip(theirs, gradients, strict=True):
            parameter.grad = gradient.clone()
        optimizer.step(gradients, 0.5)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_lazy_adam_is_torchs_sparse_adam():
    ours = torch.randn(9, 4)
    theirs = ours.clone()
    optimizer, reference = LazyAdam([ours], 0.05), torch.optim.SparseAdam([theirs], 0.05)
    for rows in [1, 5], [5, 2, 7], [1]:
        theirs.grad = (
            torch.zeros(9, 4)
            .index_fill(0, torch.tensor(rows), 1)
            .mul(torch.randn(9, 4))
            .to_sparse(1)
        )
        optimizer.step([theirs.grad], 1)
        reference.step()
    torch.testing.assert_close(ours, theirs)


def test_one_cycle():
    points = 0, WARM_UP / 2, WARM_UP, (1 + WARM_UP) / 2, 1
    assert [*map(one_cycle, points)] == pytest.approx([0, 0.5, 1, 0.5, 0])
