"""What cells, readouts and heads are written with."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, dataclass_transform

from qtl.data.tree import Shape
from qtl.graph.values import Value, as_value, constant, new
from qtl.nn.fields import with_fields


@dataclass(frozen=True)
class Gates:
    """A stack of quantized matrices. `W(x)` gives each gate's product, and `U(a, b)` reads [a ; b].

    The matrices have `rows` rows, by default the hidden size, and as many columns as their input.
    """

    gates: int = 1
    rows: int | None = None

    def __call__(self, *inputs: Value) -> Any:
        raise TypeError("declare Gates as an attribute of the class, and call it as self.W(x)")


def Learned(count: int = 1, width: int | None = None, start: float = 0, spread: float = 0) -> Any:
    """Vectors of floats, such as biases, that start uniformly within `spread` of `start`."""
    return Declared(count, width, start, spread)


@dataclass(frozen=True)
class Declared:
    count: int
    width: int | None  # by default, the hidden size
    start: float
    spread: float


@dataclass_transform()
class Part:
    """Its `Gates` and `Learned` attributes are its parameters. Annotated fields are settings."""

    def __init_subclass__(cls) -> None:
        with_fields(cls)


class Children:
    """`children.h` is the state h of any one child. What is computed from it must be summed."""

    def __init__(self, states: dict[str, Value], none: bool = False) -> None:
        vars(self).update(states)
        self._none = none

    def __getattr__(self, name: str) -> Value:
        raise AttributeError(f"{name} is not among the cell's `states`")

    def sum(self, each: Value | float) -> Value:
        each = as_value(each)
        return constant(0, each.width) if self._none else new("sum", [each])


class Cell(Part, ABC):
    """A function of one node, from which training, the model file and the runtime all follow.

    It returns the node's `states`, of which the first is what the head reads.
    """

    shape: ClassVar[str] = Shape.DEPENDENCY  # of the trees that it reads, or "binary"
    states: ClassVar[tuple[str, ...]] = ("h",)

    @abstractmethod
    def forward(self, *given: Any, **__: Any) -> Any:
        """`forward(x, children)` on dependency trees, and `forward(left, right)` on binary ones."""

    def leaf(self, x: Value) -> Any:
        """A node without children. A cell of binary trees must say what that is."""
        return self.forward(x, self._no_children)  # type: ignore[attr-defined]
