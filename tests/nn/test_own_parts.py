"""What a user writes takes effect everywhere, or is refused with the reason."""

import inspect
from dataclasses import replace

import numpy as np
import pytest
import torch

import qtl
from qtl import Cell, Gates, Learned, QtlError
from qtl.nn import cells
from qtl.nn.norms import ActivationNorm, Norm, WeightNorm
from qtl.nn.quantizers import BWN, TWN
from tests.parts import small
from tests.runtime.test_model import check


def differs_and_agrees(usual, changed, folder):
    """Training and the file both follow the change, and the two still agree."""
    before, after = qtl.train(usual), qtl.train(changed)
    assert abs(after.curves[0]["train_loss"] - before.curves[0]["train_loss"]) > 1e-6
    assert np.abs(after.predictions - before.predictions).max() > 1e-3
    check(changed, folder)


def test_one_tanh_of_the_child_sum_cell(tmp_path):
    edited = {"__name__": cells.__name__}
    exec(inspect.getsource(cells).replace("u = tanh(W_u + U_u", "u = sigmoid(W_u + U_u"), edited)
    differs_and_agrees(small(quant=BWN()), small(edited["ChildSum"](), quant=BWN()), tmp_path)


class Everything(Cell):
    """Each operation that there is."""

    states = "h", "size"
    W, U, Narrow, Wide, bias = Gates(2), Gates(1), Gates(rows=3), Gates(1), Learned(spread=0.5)
    leak: float = 0.1

    def forward(self, x, children):
        a, b = self.W(x)
        attention = torch.exp((self.U(children.h) * a).mean())
        pooled = children.sum(attention * children.h) / (children.sum(attention) + 1)
        z = torch.relu(b + self.Wide(self.Narrow(pooled, x) ** 2)) - self.leak * abs(self.bias - a)
        size = 1 + children.sum(children.size)
        return torch.tanh(z * torch.rsqrt(size) + (1 + z.square()).sqrt() - 1), size


@pytest.mark.parametrize("norm", [Norm(), WeightNorm(), ActivationNorm()], ids=repr)
def test_every_operation_in_the_kernels_the_torch_form_and_the_file(norm, tmp_path):
    settings = small(Everything(), quant=TWN(), layernorm=norm)
    check(settings, tmp_path)
    network, trees = qtl.train(settings).network, settings.dataset().trees[:8]

    def gradients():
        loss = network(trees)["logits"].sin().sum()
        return [each.float() for each in torch.autograd.grad(loss, [*network.parameters()])]

    in_kernels = gradients()
    network.double()  # which only the torch form computes in
    torch.testing.assert_close(in_kernels, gradients(), atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("base", [WeightNorm, ActivationNorm])
def test_a_norm_of_ones_own(base, tmp_path):
    class RMSNorm(base):
        def forward(self, z, gain, shift):
            return gain * z / (z.square().mean() + self.eps).sqrt()

    usual = small(quant=BWN(), layernorm=base())
    differs_and_agrees(usual, replace(usual, layernorm=RMSNorm()), tmp_path)


def test_a_plain_assignment_replaces_an_inherited_default():
    class Sparse(TWN):
        threshold, group = 1.2, 8

    class Quiet(WeightNorm):
        gain = 0.01

    assert (Sparse().threshold, Sparse().group, Sparse(0.3).threshold) == (1.2, 8, 0.3)
    assert Quiet().gain == 0.01


def cell_with(forward, **more):
    return type("Mine", (Cell,), {"W": Gates(1), "forward": forward, **more})()


@pytest.mark.parametrize(
    ("forward", "message"),
    [
        (lambda self, x, _: torch.sin(self.W(x)), "torch's sin is not among the operations"),
        (lambda self, x, _: self.W(x).softmax(-1), "softmax is not among"),
        (lambda self, x, _: self.W(x)[:3], "indexing or unpacking a vector is not among"),
        (lambda self, x, _: self.W(x) if x > 0 else x, "comparing values is not among"),
        (lambda self, x, _: self.W(x) * torch.ones(21), "using a Tensor is not among"),
        (lambda self, x, _: np.tanh(self.W(x)), "into a number or an array is not among"),
        (lambda self, x, _: self.W(x) + x, "vectors of 21 and of 37 units cannot meet"),
        (lambda self, x, children: self.W(x) + children.c, "c is not among the cell's `states`"),
        (lambda self, x, _: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_an_operation_outside_the_set_is_named_with_its_line(forward, message):
    with pytest.raises(QtlError, match=f"{message}.*test_own_parts.py, line"):
        small(cell_with(forward)).check()


class WithForward(BWN):
    def forward(self, w):
        return w.sign()


class Squashing(WeightNorm):
    def forward(self, z, gain, shift):
        return z.tanh()


class OldHook(WeightNorm):
    def projection(self, w):
        return w


def reads(self, x, _):
    return self.W(x)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (small(cell_with(lambda self, x, c: self.W(x) + c.h)), "a value for each child: sum"),
        (small(cell_with(reads, U=Gates(1))), "cell.U is declared, but no result depends on it"),
        (small(cell_with(reads, p=torch.nn.Linear(2, 2))), "Mine.p .* Gates or Learned"),
        (small(cell_with(reads, backward=reads)), "nothing calls Mine.backward"),
        (small(cell_with(reads, states=("h", "c"))), "returns 1 values"),
        (small(cell_with(reads, shape="binary")), r"needs leaf\(x\)"),
        (small(quant=WithForward()), "nothing calls WithForward or its forward"),
        (small(layernorm=OldHook()), "nothing calls OldHook.projection"),
        (small(layernorm=Squashing()), "tanh of a whole column"),
        (small("bag", None, quant=BWN()), "Bag has no matrices"),
        (small("bag", None, layernorm=WeightNorm()), "Bag has no matrices"),
        (small("bag", 21), "set model.hidden=null"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_would_be_ignored_is_refused(settings, message):
    with pytest.raises(QtlError, match=message):
        settings.inputs_digest()
