"""A norm of the weights, moved out of a product so that the matrices can stay packed."""

from collections.abc import Callable

from qtl.errors import QtlError
from qtl.graph.ops import Kind, Op
from qtl.graph.values import Value, apply


def factored(
    column: Op, x: Value, project: Callable[[Value], Value], stored: Callable[[Op], Value]
) -> Value:
    """Σ_j x_j · column_j, by linearity, from `project`, the product with the bare matrix.

    `stored` gives one number of each column, such as its deviation, as a vector over the columns.
    """

    def product(op: Op, x: Value) -> Value:
        if op.kind is Kind.CONSTANT:
            return Value(op) * (x.mean() * x.width)
        match op.name, op.inputs:
            case "column", _:
                return project(x)
            case "add" | "sub" | "mean", terms:
                return apply(op.name, *(product(term, x) for term in terms))
            case ("mul", (a, b)) | ("div", (a, b)) if b.kind is Kind.CONSTANT:
                return apply(op.name, product(a, x), Value(b))
            case ("mul", (a, b)) | ("div", (a, b)) if b.width == 1:
                return product(a, apply(op.name, x, stored(b)))
            case "mul", (a, b) if a.kind is Kind.CONSTANT or a.width == 1:
                return product(apply("mul", Value(b), Value(a)).op, x)
            case _ if op.width == 1:
                return (x * stored(op)).mean() * x.width
        raise QtlError(
            f"{op.name} of a whole column would keep the matrices from staying packed. A norm of "
            "the weights may shift and scale a column, by any function of the column's means"
        )

    return product(column, x)
