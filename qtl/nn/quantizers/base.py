"""The contract that every quantizer keeps."""

from abc import ABC, abstractmethod
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self, dataclass_transform

import torch
from torch import Tensor, nn

from qtl.errors import QtlError, require
from qtl.nn.fields import with_fields

ROW, MATRIX = -1, (-2, -1)  # the axes to reduce over, for a value per row or per gate


class Code(NamedTuple):
    """Quantized matrices: W_q[gate, row, column] = levels[gate, row, codes[gate, row, column]]."""

    codes: Tensor  # [gates, rows, columns] whole numbers from 0, in any dtype
    levels: Tensor  # broadcasts to [gates, rows, at most 2 ** bits]; without any, W_q = codes

    def values(self) -> Tensor:
        if not self.levels.numel():
            return self.codes
        return self.levels.expand(*self.codes.shape[:-1], -1).gather(-1, self.codes.long())


@dataclass(eq=False)
class _Grouped:
    group: int | None = field(default=None, kw_only=True)  # columns that share their levels


@dataclass_transform()
class Quantizer(_Grouped, nn.Module, ABC):
    """A subclass sets `bits` and writes `encode`. Its annotated fields are its hyperparameters.

    `w` is always a stack of gates' matrices, [gates, rows, columns]; a row is one output unit.
    Each stack has its own copy of the quantizer. With a `group`, each group is given as a row.
    """

    bits: int

    @abstractmethod
    def encode(self, w: Tensor) -> tuple[Tensor, Tensor]:
        """The codes and levels of `w`, as in `Code`. Learned levels get their true gradient."""

    def surrogate(self, w: Tensor) -> Tensor:
        """The function whose gradient stands in for that of rounding. By default w itself."""
        return w

    def start(self, w: Tensor) -> None:
        """Create any learned parameters, given the starting weights."""

    def constrain(self, w: Tensor) -> None:
        """Change the float weights in place after each step, for example to clip them."""

    def copy_for(self, w: Tensor) -> Self:
        """A copy, started on these weights."""
        copy = deepcopy(self)
        copy.start(w.detach())
        return copy

    def checked(self, w: Tensor) -> Code:
        """`encode`, held to the contract."""
        name = type(self).__name__
        require(
            type(self).forward is nn.Module.forward and type(self).__call__ is nn.Module.__call__,
            f"nothing calls {name} or its forward, since a file needs codes. State the quantized "
            "weights in encode, and their gradient in surrogate",
        )
        codes, levels = self.encode(w.detach())
        bits = range(1, 9) if levels.numel() else [32]
        require(getattr(self, "bits", None) in bits, f"{name}.bits must be from 1 to 8")
        require(
            codes.shape == w.shape,
            f"{name} gives codes of shape {list(codes.shape)} for weights of {list(w.shape)}",
        )
        if not levels.numel():
            return Code(codes, levels)
        try:
            count = levels.expand(*w.shape[:-1], -1).shape[-1]
        except RuntimeError:
            raise QtlError(
                f"{name} gives levels of shape {list(levels.shape)}, which do not broadcast to "
                f"[{len(w)} gates, {w.shape[1]} rows, levels]"
            ) from None
        require(levels.dtype == w.dtype, f"{name} gives levels of {levels.dtype}, not {w.dtype}")
        require(count <= 2**self.bits, f"{name} has {count} levels, too many for bits={self.bits}")
        require(
            (codes == codes.long().clamp(0, count - 1)).all(),
            f"{name} has {count} levels, so its codes must be whole numbers from 0 to {count - 1}",
        )
        return Code(codes.long(), levels.detach())

    # What makes every subclass both a dataclass and a torch module, with no boilerplate of its own.

    def __init_subclass__(cls) -> None:
        cls.__hash__ = nn.Module.__hash__  # type: ignore[method-assign]
        with_fields(cls)

    def __new__(cls, *_: Any, **__: Any) -> Self:
        quantizer = super().__new__(cls)
        nn.Module.__init__(quantizer)
        return quantizer


class FullPrecision(Quantizer):
    """No quantization: the float weights are used and stored as they are."""

    bits = 32

    def encode(self, w: Tensor) -> Code:
        return Code(w, w.new_empty(0))


def at_least(x: Tensor, bound: Tensor | float) -> Tensor:
    """`x >= bound` as floats, 0 or 1. On a CPU it is several times faster than Booleans are."""
    return torch.ge(x, bound, out=torch.empty_like(x))


def above(x: Tensor, bound: Tensor | float) -> Tensor:
    """`x > bound`, likewise."""
    return torch.gt(x, bound, out=torch.empty_like(x))


def signed(kept: Tensor, w: Tensor) -> Tensor:
    """The ternary codes 1 + kept · sign(w), in the memory of `kept`."""
    return kept.copysign_(w).add_(1)


def grid(low: int, high: int, like: Tensor) -> Tensor:
    """The whole numbers from `low` to `high`, with the dtype and device of `like`."""
    return torch.arange(low, high + 1, dtype=like.dtype, device=like.device)
