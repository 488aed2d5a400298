"""What a cell computes with: values that note the operations done to them."""

from collections.abc import Callable, Iterable
from functools import partial
from numbers import Real
from typing import Any, NoReturn

from qtl.errors import QtlError
from qtl.graph.ops import Op, common_width, make

_FUNCTIONS = "sigmoid", "tanh", "relu", "abs", "exp", "sqrt", "rsqrt", "square", "mean"


def _refuse(operation: str, *_: Any, **__: Any) -> NoReturn:
    raise QtlError(
        f"{operation} is not among the operations that qtl can compile. There are +, -, *, / and "
        f"whole powers of values and numbers, {', '.join(_FUNCTIONS)}, Gates and children.sum"
    )


class Value:
    """A vector, or one number, for each word, node or child."""

    def __init__(self, op: Op) -> None:
        self.op, self.width = op, op.width
        self.is_zero = op.name == "constant" and op.arguments[0] == 0

    def __add__(self, other: "Value | float") -> "Value":
        return apply("add", self, other)

    def __radd__(self, other: float) -> "Value":
        return apply("add", other, self)

    def __sub__(self, other: "Value | float") -> "Value":
        return apply("sub", self, other)

    def __rsub__(self, other: float) -> "Value":
        return apply("sub", other, self)

    def __mul__(self, other: "Value | float") -> "Value":
        return apply("mul", self, other)

    def __rmul__(self, other: float) -> "Value":
        return apply("mul", other, self)

    def __truediv__(self, other: "Value | float") -> "Value":
        return apply("div", self, other)

    def __rtruediv__(self, other: float) -> "Value":
        return apply("div", other, self)

    def __neg__(self) -> "Value":
        return -1 * self

    def __abs__(self) -> "Value":
        return apply("abs", self)

    def __pow__(self, power: int) -> "Value":
        if not isinstance(power, int) or not 0 < power <= 16:
            _refuse(f"** {power!r}")
        return self if power == 1 else self * self ** (power - 1)

    def square(self) -> "Value":
        return self * self

    def rsqrt(self) -> "Value":
        return 1 / apply("sqrt", self)

    def mean(self, dim: int = -1, keepdim: bool = True) -> "Value":
        """Over the vector's units."""
        return apply("mean", self) if dim == -1 else _refuse(f"mean over dimension {dim}")

    def __getattr__(self, name: str) -> Callable[[], "Value"]:
        if name.startswith("_"):
            raise AttributeError(name)
        return partial(apply, name, self) if name in _FUNCTIONS else _refuse(name)

    @classmethod
    def __torch_function__(cls, function: Any, _: Any, given: Any = (), named: Any = None) -> Any:
        """`torch.tanh(x)` is `x.tanh()`."""
        options = {key: value for key, value in (named or {}).items() if key != "inplace" or value}
        if function.__name__ not in _FUNCTIONS:
            _refuse(f"torch's {function.__name__}")
        return getattr(given[0], function.__name__)(*given[1:], **options)


for _name, _operation in {
    **dict.fromkeys(("eq", "ne", "lt", "le", "gt", "ge"), "comparing values"),
    **dict.fromkeys(("getitem", "iter", "len"), "indexing or unpacking a vector"),
    **dict.fromkeys(("float", "int", "array"), "turning a value into a number or an array"),
    **dict.fromkeys(("matmul", "rmatmul"), "@"),
    "bool": "a condition on a value",
}.items():
    setattr(Value, f"__{_name}__", staticmethod(partial(_refuse, _operation)))


def new(name: str, inputs: Iterable[Value], *arguments: Any) -> Value:
    return Value(make(name, (value.op for value in inputs), *arguments))


def constant(number: float, width: int = 1) -> Value:
    return new("constant", (), float(number), width)


def as_value(given: object) -> Value:
    if isinstance(given, Real):
        return constant(float(given))
    return given if isinstance(given, Value) else _refuse(f"using a {type(given).__name__}")


def apply(name: str, *given: Value | float) -> Value:
    """Zeros are worked out here, which spares a leaf all that concerns children."""
    values = [*map(as_value, given)]
    a, b, width = values[0], values[-1], common_width(value.op for value in values)
    if name in ("add", "sub") and b.is_zero and a.width == width:
        return a
    if name == "add" and a.is_zero and b.width == width:
        return b
    if (name in ("mul", "div") and a.is_zero) or (name == "mul" and b.is_zero):
        return constant(0, width)
    return constant(0) if name == "mean" and a.is_zero else new(name, values)


def sigmoid(x: Value) -> Value:
    return apply("sigmoid", x)


def tanh(x: Value) -> Value:
    return apply("tanh", x)


def softmax(logits: Value) -> Value:
    mass = apply("exp", logits - apply("largest", logits))
    return mass / (mass.mean() * logits.width)


def ramp(width: int) -> Value:
    """Evenly from 0 to 1."""
    return new("ramp", (), width)
