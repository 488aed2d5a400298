"""Both cells, stated by recursion in float64, one gate and one node at a time."""

import torch
from torch import sigmoid, tanh

from tests.parts import VOCABULARY


def _standardised(z):
    return (z - z.mean(0)) / (z.var(0, correction=0) + 1e-5).sqrt()


def _products(gates, norm):
    """For each gate, the function x ↦ its matrix times x."""

    def product(gate, w):
        if norm == "off":
            return lambda x: w @ x
        gain, shift = gates.affine[:, gate].double()
        if norm == "on":
            normalised = gain[:, None] * _standardised(w) + shift[:, None]
            return lambda x: normalised @ x
        return lambda x: gain * _standardised(w @ x) + shift

    return [product(gate, w) for gate, w in enumerate(gates.quant(gates.weight).double())]


def _children(tree, node):
    return [child for child, parent in enumerate(tree.parents) if parent == node + 1]


def _vector(vectors, tree, node):
    return vectors[VOCABULARY.rows([tree.words[node]])[0]].double()


def childsum(cell, norm, vectors, trees):
    W_i, W_o, W_u, W_f = _products(cell.W, norm)
    U_i, U_o, U_u, U_f = _products(cell.U, norm) + _products(cell.U_f, norm)
    b_i, b_o, b_u, b_f = cell.bias.double()

    def state(tree, node):
        x = _vector(vectors, tree, node)
        below = [state(tree, child) for child in _children(tree, node)]
        s = sum((h_k for h_k, _ in below), torch.zeros_like(b_i))
        i = sigmoid(W_i(x) + U_i(s) + b_i)
        o = sigmoid(W_o(x) + U_o(s) + b_o)
        u = tanh(W_u(x) + U_u(s) + b_u)
        c = i * u + sum(sigmoid(W_f(x) + U_f(h_k) + b_f) * c_k for h_k, c_k in below)
        return o * tanh(c), c

    return torch.stack([state(tree, tree.parents.index(0))[0] for tree in trees])


def binary(cell, norm, vectors, trees):
    (W_c, W_o), U = _products(cell.W, norm), _products(cell.U, norm)
    b_c, b_o, *b = cell.bias.double()

    def state(tree, node):
        """The earliest word below the node, h and c."""
        if node < len(tree.words):
            x = _vector(vectors, tree, node)
            c = W_c(x) + b_c
            return node, sigmoid(W_o(x) + b_o) * tanh(c), c
        below = sorted((state(tree, child) for child in _children(tree, node)), key=lambda s: s[0])
        (earliest, h_left, c_left), (_, h_right, c_right) = below
        z = torch.cat([h_left, h_right])
        i, f_left, f_right, o, u = (U_g(z) + b_g for U_g, b_g in zip(U, b, strict=True))
        c = sigmoid(i) * tanh(u) + sigmoid(f_left) * c_left + sigmoid(f_right) * c_right
        return earliest, sigmoid(o) * tanh(c), c

    return torch.stack([state(tree, tree.parents.index(0))[1] for tree in trees])
