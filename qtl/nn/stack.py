"""A stack of matrices with its quantizer."""

import torch
from torch import Tensor, nn

from qtl.backends.encoded import Encoded
from qtl.errors import require
from qtl.nn.quantizers import Code, Quantizer


class Stack(nn.Module):
    """`weight` is [gates, rows, columns], in floats. Calling it gives the quantized weights."""

    def __init__(self, weight: Tensor, quant: Quantizer) -> None:
        super().__init__()
        self.weight = nn.Parameter(weight)
        self._frozen: Encoded | None = None
        self.quantize_with(quant)

    def quantize_with(self, quant: Quantizer) -> None:
        """Start the quantizer on the weights as they are now."""
        group, columns = quant.group, self.weight.shape[-1]
        require(group is None or group > 0, f"quant.group must be 1 or more, not {group}")
        self.group, self.bits = min(group or columns, columns), getattr(quant, "bits", 0)
        self._constrains = type(quant).constrain is not Quantizer.constrain
        self._quants = [*map(quant.copy_for, self._blocks(self.weight.detach()))]
        self.quants = nn.ModuleList(self._quants)

    def freeze(self) -> None:
        """Stop learning. Codes that training does not draw at random are then made only once."""
        self.weight.requires_grad_(False)
        drawn, nearest = self.train().encoded(), self.eval().encoded()
        if torch.equal(drawn.weights(), nearest.weights()):
            self._frozen = nearest

    def thaw(self) -> None:
        self.weight.requires_grad_(True)
        self._frozen = None

    def forward(self) -> Tensor:
        return self.encoded().weights()

    def encoded(self, checked: bool = False) -> Encoded:
        """Levels come for each group, and broadcast to [gates, rows, groups, levels]."""
        if self._frozen and not checked:
            return self._frozen
        w = self.weight
        pairs = self._quantizers_of(w)
        codes = [Code(*(q.checked if checked else q.encode)(block.detach())) for q, block in pairs]
        surrogates = [quant.surrogate(block) for quant, block in pairs]
        if self.group == w.shape[-1]:
            levels = codes[0].levels
            return Encoded(codes[0].codes, levels.unsqueeze(-2), surrogates[0], self.group)
        each = (code.levels.expand(*code.codes.shape[:2], -1) for code in codes)
        levels = self._joined([*each]).view(*w.shape[:2], -(-w.shape[-1] // self.group), -1)
        whole = self._joined([code.codes for code in codes])
        unchanged = all(s is block for s, (_, block) in zip(surrogates, pairs, strict=True))
        return Encoded(whole, levels, w if unchanged else self._joined(surrogates), self.group)

    def constrain(self) -> None:
        if self._constrains:
            pairs = self._quantizers_of(self.weight.detach())
            for quant, block in pairs:
                quant.constrain(block)
            self.weight.detach().copy_(self._joined([block for _, block in pairs]))

    def _quantizers_of(self, w: Tensor) -> list[tuple[Quantizer, Tensor]]:
        return [*zip(self._quants, self._blocks(w), strict=True)]

    def _blocks(self, w: Tensor) -> list[Tensor]:
        """The whole groups, each as a row, and then any shorter ones."""
        if self.group == w.shape[-1]:
            return [w]
        whole = w.shape[-1] // self.group * self.group
        blocks = [w[..., :whole].reshape(len(w), -1, self.group), w[..., whole:]]
        return [block for block in blocks if block.numel()]

    def _joined(self, blocks: list[Tensor]) -> Tensor:
        rows = [block.reshape(*self.weight.shape[:2], -1) for block in blocks]
        return rows[0] if len(rows) == 1 else torch.cat(rows, -1)


def scales_each_row(quant: Quantizer, columns: int) -> bool:
    """Whether rows of different sizes get different levels."""
    w = torch.linspace(-1, 1, 4 * columns).view(1, 4, columns) * torch.arange(1.0, 5.0)[:, None]
    levels = quant.copy_for(w).eval().checked(w).levels
    return levels.ndim > 1 and levels.shape[-2] > 1
