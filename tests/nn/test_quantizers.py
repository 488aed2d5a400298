"""What all quantizers share, then each one's values, then each one's gradients."""

import math
from dataclasses import dataclass

import pytest
import torch
from torch.testing import assert_close

from qtl import QtlError, Quantizer
from qtl.nn.quantizers import LSQ, DoReFa, Even
from qtl.nn.stack import Stack
from tests.parts import QUANTIZERS, small

LOW_BIT = [name for name in QUANTIZERS if name != "none"]
W = torch.tensor([[[0.8, -0.1, 0.0, -0.5], [0.1, 0.02, -0.2, 0.08]]])  # mean |w|: 0.35, 0.1; 0.225
G = torch.tensor([[[1.0, 2.0, 3.0, 4.0], [5.0, 6.0, 7.0, 8.0]]])
H = 0.5  # √(1.5 / (2 + 4))


def started(name, w=W):
    return QUANTIZERS[name].copy_for(w).eval()


def quantized(quant, w):
    values, surrogate = quant.encode(w.detach()).values(), quant.surrogate(w)
    return values + (surrogate - surrogate.detach())


def gradients(quant, w=W):
    w = w.clone().requires_grad_()
    return torch.autograd.grad((quantized(quant, w) * G).sum(), [w, *quant.parameters()])


@pytest.mark.parametrize("name", LOW_BIT)
def test_a_stack_is_its_codes_levels_group_by_group(name):
    w = torch.randn(3, 5, 43, generator=torch.Generator().manual_seed(0)) / 8
    wanted = []
    for part in w.split(QUANTIZERS[name].group or 43, -1):
        codes, levels = started(name, part).checked(part)
        table = levels.expand(3, 5, -1)
        rows = [table[gate, row, codes[gate, row]] for gate in range(3) for row in range(5)]
        wanted.append(torch.stack(rows).view(3, 5, -1))
    assert_close(Stack(w, QUANTIZERS[name]).eval()(), torch.cat(wanted, -1))


@pytest.mark.parametrize(("bits", "error"), [(1, 0.61), (2, 0.36), (4, 0.12), (8, 0.008)])
def test_even_levels_come_near_the_least_error_for_normal_numbers(bits, error):
    w = torch.randn(1, 200, 300, generator=torch.Generator().manual_seed(0))
    assert (quantized(Even(bits), w) - w).norm() / w.norm() < error


@pytest.mark.parametrize("name", LOW_BIT)
def test_gates_do_not_affect_each_other(name):
    w = torch.cat([W, 3 * W.flip(-1)])
    assert_close(quantized(started(name, w), w)[:1], quantized(started(name), W))


@pytest.mark.parametrize("name", LOW_BIT)
def test_a_row_of_zeros_stays_finite(name):
    w = W * torch.tensor([[1], [0]])
    assert quantized(started(name, w), w).isfinite().all()


def _dorefa2(w):
    return 2 * round(3 * (math.tanh(w) / (2 * math.tanh(0.8)) + 0.5)) / 3 - 1


STEP4 = 0.45 / math.sqrt(7)
VALUES = {
    "none": W[0].tolist(),
    "bc": [[1, -1, 1, -1], [1, 1, -1, 1]],
    "bwn": [[0.35, -0.35, 0.35, -0.35], [0.1, 0.1, -0.1, 0.1]],
    "tc": [[1, 0, 0, -1], [0, 0, -1, 0]],  # Δ = 0.1575
    "twn": [[0.65, 0, 0, -0.65], [0.38 / 3, 0, -0.38 / 3, 0.38 / 3]],  # Δ = 0.245, 0.07
    "ttq": [[0.225, -0.225, 0, -0.225], [0.225, 0, -0.225, 0.225]],  # Δ = 0.04
    "absmean": [[0.225, 0, 0, -0.225], [0, 0, -0.225, 0]],
    "lsq2": [[0.45, 0, 0, -0.45], [0, 0, 0, 0]],  # s = 0.45; 0.8 is clipped
    "lsq4": [[STEP4 * n for n in row] for row in ([5, -1, 0, -3], [1, 0, -1, 0])],
    "dorefa2": [[_dorefa2(w) for w in row] for row in W[0].tolist()],
    "bc_stochastic": [[H, -H, H, -H], [H, H, -H, H]],
    "tc_stochastic": [[H, 0, 0, -H], [0, 0, 0, 0]],
}


@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    assert_close(quantized(started(name), W), torch.tensor([VALUES[name]]).float())


@pytest.mark.parametrize("name", ["bc_stochastic", "tc_stochastic"])
def test_draws_average_to_the_clipped_weights(name):
    torch.manual_seed(0)
    quant, clipped = started(name).train(), W.clone()
    quant.constrain(clipped)
    assert_close(clipped, W.clamp(-H, H))
    draws = quantized(quant, W.repeat(20_000, 1, 1))
    assert set(draws.unique().tolist()) == ({-H, H} if name == "bc_stochastic" else {-H, 0, H})
    assert_close(draws.mean(0), clipped[0], atol=0.015, rtol=0)


@pytest.mark.parametrize(
    "name", ["none", "bc", "tc", "bwn", "twn", "absmean", "bc_stochastic", "tc_stochastic"]
)
def test_straight_through(name):
    assert torch.equal(gradients(started(name).train())[0], G)


def test_ttq_gradients():
    quant = started("ttq")
    quant.p.theta.detach().fill_(math.log(2))
    p, n = 0.45, 0.225
    d_w, d_p, d_n = gradients(quant)
    assert_close(d_w, G * torch.tensor([[p, n, 1, n], [p, 1, n, p]]))
    assert d_p.item() == pytest.approx(p * (1 + 5 + 8))  # θ's gradient is the scale's times it
    assert d_n.item() == pytest.approx(-n * (2 + 4 + 7))


@pytest.mark.parametrize("bits", [2, 3])
def test_lsq_gradients(bits):
    quant, low, high = LSQ(bits).copy_for(W / 2), -(2 ** (bits - 1)), 2 ** (bits - 1) - 1
    s = 0.225 / math.sqrt(high)
    v = W / s
    inside = (v > low) & (v < high)
    slope = torch.where(inside, v.round() - v, v.clamp(low, high))
    d_w, d_s = gradients(quant)
    assert not inside.all()
    assert_close(d_w, G * inside)
    assert d_s.item() == pytest.approx(s * (G * slope).sum().item() / math.sqrt(8 * high), rel=1e-4)


def test_dorefa_gradients():
    t, top = W.tanh(), math.tanh(0.8)
    wanted = G * (1 - t**2) / top
    wanted[0, 0, 0] -= (G * t).sum() * (1 - top**2) / top**2  # the largest weight sets the divisor
    assert_close(gradients(started("dorefa2"))[0], wanted)


@pytest.mark.parametrize("kind", [LSQ, DoReFa])
@pytest.mark.parametrize("bits", [1, 9])
def test_bits_out_of_range(kind, bits):
    with pytest.raises(QtlError, match="from 2 to 8"):
        kind(bits)


@pytest.mark.parametrize(
    ("encode", "message"),
    [
        (lambda w: (w.sign(), torch.ones(2)), "whole numbers from 0 to 1"),
        (lambda w: (w.abs(), torch.ones(2)), "whole numbers from 0 to 1"),
        (lambda w: (w > 0, torch.ones(3)), "too many for bits=1"),
        (lambda w: (w[0] > 0, torch.ones(2)), "codes of shape"),
        (lambda w: (w > 0, torch.ones(5, 2)), "do not broadcast"),
        (lambda w: (w > 0, torch.tensor([-1, 1])), "levels of torch.int64"),
    ],
)
def test_a_broken_contract_is_named_before_any_run(encode, message):
    @dataclass
    class Mine(Quantizer):
        bits = 1

        def encode(self, w):
            return encode(w)

    with pytest.raises(QtlError, match=f"Mine.*{message}"):
        small(quant=Mine()).check()
