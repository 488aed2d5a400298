"""Even levels with a scale for each row. Word vectors have these by default."""

from torch import Tensor

from qtl.errors import require
from qtl.nn.quantizers.base import ROW, Code, Quantizer, grid


class Even(Quantizer):
    """w_q = α · (code − the codes' middle), with the row's α fitted by least squares.

    It starts from the grid that spans the row, and refits codes and α by turns. At one bit it is
    BWN. The gradient is straight-through.
    """

    bits: int = 2

    def __post_init__(self) -> None:
        require(1 <= self.bits <= 8, f"Even takes quant.bits from 1 to 8, not {self.bits}")

    def encode(self, w: Tensor) -> Code:
        top = 2**self.bits - 1
        alpha = w.abs().amax(ROW, keepdim=True) / (top / 2)
        for _ in range(1 if top == 1 else 8):
            codes = (w / alpha.clamp(min=1e-30)).add_((top + 1) / 2).floor_().clamp_(0, top)
            steps = codes - top / 2
            alpha = (w * steps).sum(ROW, keepdim=True) / steps.square_().sum(ROW, keepdim=True)
        return Code(codes, alpha * (grid(0, top, w) - top / 2))
