"""Format 1 named its cell, where later formats list operations. This is what those names meant.

It is a record, and does not follow edits to the cells.
"""

import math
from typing import Any

import numpy as np

from qtl.data.tree import Shape
from qtl.errors import require
from qtl.graph.ops import Kind
from qtl.graph.program import Program, StackShape
from qtl.graph.values import Value, new, ramp, sigmoid, softmax, tanh
from qtl.runtime.bits import from_terms, unpack
from qtl.runtime.contents import Contents, Header, Tensors, compressed


def from_format_1(fields: dict[str, Any], old: Tensors) -> Contents:
    shape, eps, bits = Shape(fields["shape"]), fields["eps"], fields["vector_bits"]
    require(fields["norm"] in ("off", "weights", "activations"), f"norm is {fields['norm']!r}")
    require(
        type(eps) in (int, float) and (fields["norm"] == "off" or 0 < eps < math.inf),
        f"eps is {eps}",
    )
    model = _Model(old, fields["hidden"], fields["norm"], eps)
    model.tensors["vocabulary"] = compressed(old["vocabulary"].tobytes())
    model.tensors |= {name: old[name] for name in old if name.startswith("vectors.")}
    if "vectors.codes" in old:
        require(bits in (1, 2, 4, 8), f"vector_bits is {bits!r}")
        factors = [(1 - 2**bits) / 2, *2 ** np.arange(bits)]
        model.tensors["vectors.factors"] = np.array(factors, np.float32)

    nodes = model.binary if shape is Shape.BINARY else model.childsum
    leaf, inner = nodes(new("word", (), fields["inputs"]), model.vector("cell.bias", old["bias"]))
    program = Program(
        shape, 2, fields["inputs"], fields["hidden"],
        tuple(value.op for value in leaf), tuple(value.op for value in inner),
        {name: value.op for name, value in model.head().items()}, model.stacks, model.vectors,
    )  # fmt: skip
    header = Header(
        program, {}, "words", fields["trees"], tuple(fields["score_range"]), (), None, ()
    )
    return Contents(header, model.tensors)


class _Model:
    def __init__(self, old: Tensors, hidden: int, norm: str, eps: float) -> None:
        self.old, self.hidden, self.norm, self.eps = old, hidden, norm, eps
        self.tensors: Tensors = {}
        self.stacks: dict[str, StackShape] = {}
        self.vectors: dict[str, tuple[int, int]] = {}

    def childsum(self, x: Value, b: list[Value]) -> list[list[Value]]:
        (h_k, c_k), W = self.states(Kind.CHILD), self.gates("W", 4, x)
        f = sigmoid(W[3] + self.gates("U_f", 1, h_k)[0] + b[3])
        nodes = []
        for s, kept in (0 * h_k, 0 * c_k), (new("sum", [h_k]), new("sum", [f * c_k])):
            i, o, u = (W[n] + z + b[n] for n, z in enumerate(self.gates("U", 3, s)))
            c = sigmoid(i) * tanh(u) + kept
            nodes.append([sigmoid(o) * tanh(c), c])
        return nodes

    def binary(self, x: Value, b: list[Value]) -> list[list[Value]]:
        (h_left, c_left), (h_right, c_right) = self.states(Kind.LEFT), self.states(Kind.RIGHT)
        c_leaf, o_leaf = (z + b[n] for n, z in enumerate(self.gates("W", 2, x)))
        U = self.gates("U", 5, h_left, h_right)
        i, f_left, f_right, o, u = (z + b[2 + n] for n, z in enumerate(U))
        c = sigmoid(i) * tanh(u) + sigmoid(f_left) * c_left + sigmoid(f_right) * c_right
        return [[sigmoid(o_leaf) * tanh(c_leaf), c_leaf], [sigmoid(o) * tanh(c), c]]

    def head(self) -> dict[str, Value]:
        def linear(name: str, x: Value) -> Value:
            self.tensors[f"{name}.values"] = w = self.old[f"{name}.weight"][None]
            self.stacks[name] = StackShape(1, w.shape[1], x.width)
            z = new("gate", [new("project", [x], name, 0, 1, 0, w.shape[1], 0)], 0)
            bias = self.old.get(f"{name}.bias")
            return z if bias is None else z + self.vector(f"{name}.bias", bias[None])[0]

        h = self.states(Kind.SENTENCE)[0]
        left, right = new("first", [h]), new("second", [h])
        hidden = linear("head.product", left * right) + linear("head.distance", abs(left - right))
        logits = linear("head.out", sigmoid(hidden))
        score = (softmax(logits) * ramp(logits.width)).mean() * logits.width
        return {"sentence": h, "logits": logits, "score": score}

    def states(self, kind: Kind) -> list[Value]:
        return [new("state", (), int(kind), number, self.hidden) for number in range(2)]

    def vector(self, name: str, tensor: Any) -> list[Value]:
        self.tensors[name], self.vectors[name] = tensor, tensor.shape
        return [new("parameter", (), name, row, tensor.shape[1]) for row in range(len(tensor[:7]))]

    def gates(self, stack: str, gates: int, *inputs: Value) -> list[Value]:
        name, old, columns = f"cell.{stack}", self.old, sum(x.width for x in inputs)
        self.stacks[name] = StackShape(gates, self.hidden, columns)
        parts = ("values",) if f"{stack}.values" in old else ("codes", "terms", "scales")
        self.tensors |= {f"{name}.{part}": old[f"{stack}.{part}"] for part in parts}
        if "codes" in parts:
            self.tensors[f"{name}.scales"] = old[f"{stack}.scales"][..., None]
            self.tensors[f"{name}.factors"] = np.ones(len(old[f"{stack}.terms"]), np.float32)

        def product(gate: int, count: int, xs: Any) -> list[Value]:
            total = [0 * self.states(Kind.CHILD)[0]] * count
            for n, x in enumerate(xs):
                if not x.is_zero:
                    z = new("project", [x], name, gate, count, n * x.width, self.hidden, 0)
                    total = [each + new("gate", [z], g) for g, each in enumerate(total)]
            return total

        if self.norm == "off":
            return product(0, gates, inputs)
        gain, shift = (
            self.vector(f"{name}.{n}", old[f"{stack}.affine"][k])
            for k, n in enumerate(("gain", "shift"))
        )
        if self.norm == "activations":
            centred = [z - z.mean() for z in product(0, gates, inputs)]
            return [
                gain[g] * z * (z.square().mean() + self.eps).rsqrt() + shift[g]
                for g, z in enumerate(centred)
            ]

        weights = old.get(f"{stack}.values")
        if weights is None:
            levels = from_terms(old[f"{stack}.terms"], old[f"{stack}.scales"], 256)
            weights = np.take_along_axis(levels, unpack(old[f"{stack}.codes"], columns), -1)
        spans = np.split((weights.var(1, dtype=np.float64) + self.eps) ** -0.5, len(inputs), 1)
        scales = [
            self.vector(f"{name}.columns{n}", s.astype(np.float32)) for n, s in enumerate(spans)
        ]
        sum_x = sum(x.mean() * x.width for x in inputs)
        zs = (
            product(g, 1, [x * s[g] for x, s in zip(inputs, scales, strict=True)])[0]
            for g in range(gates)
        )
        return [gain[g] * (z - z.mean()) + shift[g] * sum_x for g, z in enumerate(zs)]
