"""The table of word vectors, frozen or learned, in floats or through a quantizer."""

import torch
from torch import Tensor, nn
from torch.nn.functional import embedding, embedding_bag

from qtl.data.vocabulary import UNKNOWN
from qtl.engine.schedule import Schedule
from qtl.errors import require
from qtl.nn.quantizers import Code, Quantizer

_ROWS_AT_ONCE = 4096


class WordTable(nn.Module):
    """A row is the table's mean, plus the quantized rest. Row 0, for unknown words, is zero."""

    mean: Tensor
    values: Tensor  # the rows as they are read while they do not learn

    def __init__(self, table: Tensor, quant: Quantizer, learns: bool) -> None:
        super().__init__()
        self.quant = quant
        largest = max(table.max(), -table.min())
        require(
            quant.bits == 32 or largest < 10_000,
            f"word vectors of size {largest:g} are too large to quantize",
        )
        mean = table[1:].mean(0).half().float() if quant.bits < 32 else table.new_zeros(())
        self.weight = nn.Parameter(table.clone()) if learns else None
        self._start = table
        self.register_buffer("mean", mean, persistent=False)
        self.register_buffer("values", table, persistent=False)

    def forward(self, trees: Schedule) -> Tensor:
        """The batch's distinct words, [words, width]. Only their rows get a gradient."""
        rows, offsets = (torch.from_numpy(each).to(self.mean.device) for each in trees.pieces())
        table = self.values
        if self.weight is not None:
            distinct, rows = torch.unique(rows, return_inverse=True)
            w = embedding(distinct, self.weight, sparse=True)[None] - self.mean
            quantized = Code(*self.quant.encode(w.detach())).values()
            surrogate = self.quant.surrogate(w)
            table = quantized + (surrogate - surrogate.detach()) + self.mean
            table = table[0] * (distinct != UNKNOWN)[:, None]
        if len(rows) == len(offsets):
            return table.index_select(0, rows)
        return embedding_bag(rows, table, offsets.to(rows.dtype), mode="sum")

    def floats(self) -> Tensor:
        return self._start if self.weight is None else self.weight.detach().cpu()

    def encoded(self) -> Code:
        """Codes [rows, width] and levels [rows, levels] for the whole table."""
        codes, levels = [], []
        for rows in torch.split(self.floats(), _ROWS_AT_ONCE):
            code = self.quant.eval().checked(rows[None] - self.mean.cpu())
            codes.append(code.codes[0].to(torch.uint8))
            levels.append(code.levels.expand(1, len(rows), -1)[0])
        return Code(torch.cat(codes), torch.cat(levels))

    def freeze(self) -> None:
        """From now on, read `values`."""
        self._start, self.weight = self.floats(), None
