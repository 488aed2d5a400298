"""The arrays of one batch on the CPU, and the kernels that fill them."""

from abc import ABC, abstractmethod
from typing import ClassVar

import numpy as np

from qtl.data.tree import Shape
from qtl.kernels.jit import Floats
from qtl.kernels.schedule import NO_NODE, Schedule
from qtl.kernels.walks import Sides, binary_down, binary_up, childsum_down, childsum_up
from qtl.nn.arena import Arena
from qtl.nn.stack import Stack, Use


class Walk(ABC):
    parts: ClassVar[tuple[int, ...]]  # into which it cuts each stack's columns

    def __init__(
        self, arena: Arena, trees: Schedule, x: Floats, bias: Floats, stacks: list[Stack]
    ) -> None:
        self.arena, self.trees, self.x, self.stacks = arena, trees, x, stacks
        self.forward = tuple(panels for stack in stacks for panels in stack.forward)
        self.backward = tuple(panels for stack in stacks for panels in stack.backward)
        self.b = arena.padded(bias)
        self.states = arena.empty(3, len(trees.word), self.b.shape[1])  # c, h and one to work in

    @abstractmethod
    def up(self) -> None:
        """Fill in c and h."""

    @abstractmethod
    def down(self, d_states: Floats, d_b: Floats) -> list[list[Use]]:
        """Pass the gradient on to the biases, and to the products of each stack's parts."""


class _ChildSum(Walk):
    parts = 1, 1, 1

    def up(self) -> None:
        (W, U, U_f), nodes = self.stacks, len(self.trees.word)
        self.products = W.products(len(self.x)), U.products(nodes), U_f.products(nodes)
        childsum_up(self.trees, self.x, self.forward, self.products, self.b, self.states)

    def down(self, d_states: Floats, d_b: Floats) -> list[list[Use]]:
        (W, U, U_f), (c, h, s), trees = self.products, self.states, self.trees
        d = d_wx, d_uf = self.arena.zeros(*W.out.shape), self.arena.zeros(*U_f.out.shape)
        childsum_down(trees, self.backward, self.products, self.b, c, d_states, d, d_b)
        leaves, top = trees.heights[1], trees.heights[-2]
        return [[(self.x, d_wx)], [(s[leaves:], U.out[leaves:])], [(h[:top], d_uf[:top])]]


class _Binary(Walk):
    parts = 1, 2  # U is [U_L  U_R]

    def up(self) -> None:
        (W, U), trees = self.stacks, self.trees
        nodes, inner = len(trees.word), len(trees.word) - len(self.x)
        self.products = W.products(len(self.x)), U.products(inner)
        self.sides = Sides(
            row=np.full((2, nodes), NO_NODE, np.int32),
            child=np.empty((2, inner), np.int32),
            ends=np.zeros((2, len(trees.heights) - 1), np.int32),
            x=self.arena.empty(2, inner, U.width),
            halves=self.arena.empty(2, inner, U.gates * U.width),
        )
        binary_up(trees, self.x, self.forward, self.products, self.b, self.states, self.sides)

    def down(self, d_states: Floats, d_b: Floats) -> list[list[Use]]:
        c, sides = self.states[0], self.sides
        binary_down(self.trees, self.backward, self.products, self.b, c, d_states, sides, d_b)
        ends = enumerate(sides.ends[:, -1].tolist())
        halves = [(sides.x[side, :end], sides.halves[side, :end]) for side, end in ends]
        return [[(self.x, self.products[0].out)], halves]


WALKS: dict[Shape, type[_ChildSum | _Binary]] = {Shape.DEPENDENCY: _ChildSum, Shape.BINARY: _Binary}
