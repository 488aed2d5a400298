"""The cells, the readouts and the head, by recursion in float64, a gate and a node at a time."""

import torch
from torch import sigmoid, tanh


def _standardised(z):
    return (z - z.mean(0)) / (z.var(0, correction=0) + 1e-5).sqrt()


def _rms(x):
    return x / (x.square().mean() + 1e-6).sqrt()


def _children(tree, node):
    return [child for child, parent in enumerate(tree.parents) if parent == node + 1]


class Plain:
    """It takes only the parameters from the network. `vector` gives a word's."""

    def __init__(self, network, vector, norm="off", residual=False):
        self.network, self.vector, self.norm, self.residual = network, vector, norm, residual
        self.b = getattr(network.cell, "bias", torch.zeros(1)).double()

    def products(self, name):
        """For each gate, the function x ↦ its matrix times x."""
        stack = getattr(self.network.cell, name)

        def product(gate, w):
            if self.norm == "off":
                return lambda x: w @ x
            gain, shift = stack.gain[gate].double(), stack.shift[gate].double()
            if self.norm == "on":
                normalised = gain[:, None] * _standardised(w) + shift[:, None]
                return lambda x: normalised @ x
            return lambda x: gain * _standardised(w @ x) + shift

        return [product(gate, w) for gate, w in enumerate(stack().double())]

    def x(self, tree, node):
        x = self.vector(tree.words[node]).double()
        return _rms(x) if self.residual else x

    def childsum(self, tree, node):
        (W_i, W_o, W_u, W_f), (U_i, U_o, U_u), (U_f,) = map(self.products, ("W", "U", "U_f"))
        (b_i, b_o, b_u, b_f), x = self.b, self.x(tree, node)
        below = [self.childsum(tree, child) for child in _children(tree, node)]
        s = sum((h_k for h_k, _ in below), torch.zeros_like(b_i))
        i = sigmoid(W_i(x) + U_i(s) + b_i)
        o = sigmoid(W_o(x) + U_o(s) + b_o)
        u = tanh(W_u(x) + U_u(s) + b_u)
        c = i * u + sum(sigmoid(W_f(x) + U_f(h_k) + b_f) * c_k for h_k, c_k in below)
        return o * tanh(c), c

    def binary(self, tree, node):
        """h, c, and the earliest word below the node."""
        (W_c, W_o), (b_c, b_o, *b) = self.products("W"), self.b
        if node < len(tree.words):
            c = W_c(self.x(tree, node)) + b_c
            return sigmoid(W_o(self.x(tree, node)) + b_o) * tanh(c), c, node
        below = sorted((self.binary(tree, k) for k in _children(tree, node)), key=lambda s: s[2])
        (h_left, c_left, earliest), (h_right, c_right, _) = below
        z = torch.cat([h_left, h_right])
        i, f_left, f_right, o, u = (
            U(z) + b_g for U, b_g in zip(self.products("U"), b, strict=True)
        )
        c = sigmoid(i) * tanh(u) + sigmoid(f_left) * c_left + sigmoid(f_right) * c_right
        return sigmoid(o) * tanh(c), c, earliest

    def gru(self, tree, node):
        (W_z, W_r, W_u), (U_z,), (U_r,), (U_u,) = map(self.products, ("W", "U_z", "U_r", "U_u"))
        (b_z, b_r, b_u), x = self.b, self.x(tree, node)
        below = [self.gru(tree, child)[0] for child in _children(tree, node)]
        s = sum(below, torch.zeros_like(b_z))
        reset = sum((sigmoid(W_r(x) + U_r(h) + b_r) * h for h in below), torch.zeros_like(b_z))
        z = sigmoid(W_z(x) + U_z(s) + b_z)
        return (z * s + (1 - z) * tanh(W_u(x) + U_u(reset) + b_u),)

    def bag(self, tree, _):
        return (torch.stack([self.x(tree, word) for word in range(len(tree.words))]).mean(0),)

    def sentence(self, cell, tree):
        h = getattr(self, cell)(tree, tree.parents.index(0))[0]
        if not self.residual:
            return h
        words = sum(self.vector(word).double() for word in tree.words)
        return _rms(words) + self.network.readout.g[0] * h

    def logits(self, left, right):
        head = self.network.head
        W_times, W_plus, W_p = (
            each()[0].double() for each in (head.product, head.distance, head.out)
        )
        hidden = sigmoid(W_times @ (left * right) + W_plus @ (left - right).abs() + head.bias[0])
        logits = W_p @ hidden + head.out_bias[0]
        if not self.residual:
            return logits
        cosine = left @ right / (left.norm() * right.norm() + 1e-12)
        return logits + (head.slope[0] * cosine + head.offset[0]) * torch.linspace(
            -2, 2, len(logits)
        )
