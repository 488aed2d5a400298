"""The built-in cells. These lines are all that there is of them."""

from qtl.data.tree import Shape
from qtl.errors import require
from qtl.graph.values import Value, sigmoid, tanh
from qtl.nn.parts import Cell, Children, Gates, Learned


class ChildSum(Cell):
    """Every node has a word x and any number of children. Tai, Socher and Manning (2015)."""

    states = "h", "c"
    W, U, U_f, bias = Gates(4), Gates(3), Gates(1), Learned(4)

    def forward(self, x: Value, children: Children) -> tuple[Value, Value]:
        W_i, W_o, W_u, W_f = self.W(x)
        U_i, U_o, U_u = self.U(children.sum(children.h))
        b_i, b_o, b_u, b_f = self.bias

        i = sigmoid(W_i + U_i + b_i)
        o = sigmoid(W_o + U_o + b_o)
        u = tanh(W_u + U_u + b_u)
        f = sigmoid(W_f + self.U_f(children.h) + b_f)
        c = i * u + children.sum(f * children.c)
        return o * tanh(c), c


class Binary(Cell):
    """Leaves have words, and other nodes a left and a right child. Tai et al. (2015)."""

    shape, states = Shape.BINARY, ("h", "c")
    W, U, bias = Gates(2), Gates(5), Learned(7)

    def leaf(self, x: Value) -> tuple[Value, Value]:
        c, o = (W_x + b for W_x, b in zip(self.W(x), self.bias[:2], strict=True))
        return sigmoid(o) * tanh(c), c

    def forward(self, left: Children, right: Children) -> tuple[Value, Value]:
        products = zip(self.U(left.h, right.h), self.bias[2:], strict=True)
        i, f_left, f_right, o, u = (U_z + b for U_z, b in products)
        c = sigmoid(i) * tanh(u) + sigmoid(f_left) * left.c + sigmoid(f_right) * right.c
        return sigmoid(o) * tanh(c), c


class TreeGRU(Cell):
    """A child-sum GRU, whose reset gate acts on each child before the sum."""

    W, U_z, U_r, U_u, bias = Gates(3), Gates(1), Gates(1), Gates(1), Learned(3)

    def forward(self, x: Value, children: Children) -> Value:
        W_z, W_r, W_u = self.W(x)
        b_z, b_r, b_u = self.bias

        s = children.sum(children.h)
        z = sigmoid(W_z + self.U_z(s) + b_z)
        r = sigmoid(W_r + self.U_r(children.h) + b_r)
        u = tanh(W_u + self.U_u(children.sum(r * children.h)) + b_u)
        return z * s + (1 - z) * u


class Bag(Cell):
    """The mean of the word vectors, whatever the tree: the baseline that shows what a tree adds."""

    states = "h", "words"

    def forward(self, x: Value, children: Children) -> tuple[Value, Value]:
        require(x.width == children.h.width, "a bag is as wide as its words: set model.hidden=null")
        words = 1 + children.sum(children.words)
        return (x + children.sum(children.words * children.h)) / words, words


CELLS: dict[str, Cell] = {
    "childsum": ChildSum(),
    "binary": Binary(),
    "gru": TreeGRU(),
    "bag": Bag(),
}
