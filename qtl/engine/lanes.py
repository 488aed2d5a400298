"""The element-wise operations, on a vector of floats in LLVM."""

import math
from typing import Any

from llvmlite import ir

from qtl.engine.machine import I32, LANES

FLOATS, INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(I32, LANES)

# tanh(x) ≈ x · P(x²) / Q(x²): a minimax fit on [−9, 9], within 2e-8 before rounding.
TANH_P = 1.0, 0.133803159, 3.49475628e-3, 2.05960462e-5, 1.33379987e-8
TANH_Q = 1.0, 0.467136333, 2.58737842e-2, 3.28430101e-4, 7.76943556e-7


class Lanes:
    """Arithmetic on it adds instructions to the function that is being built."""

    def __init__(self, builder: Any, value: Any) -> None:
        is_number = isinstance(value, int | float)
        self.builder, self.value = builder, FLOATS([float(value)] * LANES) if is_number else value

    def like(self, other: Any) -> "Lanes":
        return other if isinstance(other, Lanes) else Lanes(self.builder, other)

    def _arithmetic(self, instruction: str, other: "Lanes | float") -> "Lanes":
        emit = getattr(self.builder, instruction)
        return self.like(emit(self.value, self.like(other).value, flags=["contract"]))

    def add(self, other: "Lanes | float") -> "Lanes":
        return self._arithmetic("fadd", other)

    def sub(self, other: "Lanes | float") -> "Lanes":
        return self._arithmetic("fsub", other)

    def mul(self, other: "Lanes | float") -> "Lanes":
        return self._arithmetic("fmul", other)

    def div(self, other: "Lanes | float") -> "Lanes":
        return self._arithmetic("fdiv", other)

    __add__, __sub__, __mul__, __truediv__ = add, sub, mul, div

    def __rsub__(self, number: float) -> "Lanes":
        return self.like(number) - self

    def __rtruediv__(self, number: float) -> "Lanes":
        return self.like(number) / self

    def __neg__(self) -> "Lanes":
        return self.like(self.builder.fneg(self.value))

    def __gt__(self, bound: float) -> "Lanes":
        return self.where(">", bound, 1, 0)

    def __lt__(self, bound: float) -> "Lanes":
        return self.where("<", bound, 1, 0)

    def where(self, comparison: str, bound: Any, then: Any, otherwise: Any) -> "Lanes":
        holds = self.builder.fcmp_ordered(comparison, self.value, self.like(bound).value)
        return self.like(
            self.builder.select(holds, self.like(then).value, self.like(otherwise).value)
        )

    def clamp(self, low: float, high: float) -> "Lanes":
        """A NaN stays a NaN."""
        raised = self.where("<", low, low, self)
        return raised.where(">", high, high, raised)

    def polynomial(self, coefficients: tuple[float, ...]) -> "Lanes":
        result = self.like(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            result = result * self + coefficient
        return result

    def tanh(self) -> "Lanes":
        x = self.clamp(-9, 9)
        square = x * x
        return x * square.polynomial(TANH_P) / square.polynomial(TANH_Q)

    def sigmoid(self) -> "Lanes":
        return (self * 0.5).tanh() * 0.5 + 0.5

    def relu(self) -> "Lanes":
        return self.where("<", 0, 0, self)

    def abs(self) -> "Lanes":
        return self.like(self._intrinsic("fabs", FLOATS))

    def sqrt(self) -> "Lanes":
        return self.like(self._intrinsic("sqrt", FLOATS))

    def round(self) -> "Lanes":
        """To the nearest, for numbers within ±2 ** 22: the last bit of the sum is worth 1."""
        large = self.like(3 << 22).value
        return self.like(self.builder.fsub(self.builder.fadd(self.value, large), large))

    def exp(self) -> "Lanes":
        """2 ** n · exp(rest), with n written straight into a float's exponent."""
        builder, x = self.builder, self.clamp(-87, 88)
        n = (x * (1 / math.log(2))).round()
        rest = x - n * 0.693359375 - n * (math.log(2) - 0.693359375)
        bits = builder.shl(builder.bitcast((n + (2**23 + 127)).value, INTS), INTS([23] * LANES))
        series = rest.polynomial(tuple(1 / math.factorial(k) for k in range(8)))
        return series * self.like(builder.bitcast(bits, FLOATS))

    def total(self) -> Any:
        """The lanes' sum, as a scalar."""
        zero = FLOATS.element(0)
        return self._intrinsic("vector.reduce.fadd", zero.type, zero, fastmath=["reassoc"])

    def largest(self) -> Any:
        return self._intrinsic("vector.reduce.fmax", FLOATS.element)

    def _intrinsic(self, name: str, returns: Any, *before: Any, **options: Any) -> Any:
        arguments = [*before, self.value]
        kind = ir.FunctionType(returns, [argument.type for argument in arguments])
        function = self.builder.module.declare_intrinsic(f"llvm.{name}.v{LANES}f32", (), kind)
        return self.builder.call(function, arguments, **options)
