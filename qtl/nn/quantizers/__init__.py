"""Ways to turn a matrix into a few bits a weight."""

from qtl.nn.quantizers.absmean import AbsMean
from qtl.nn.quantizers.base import Code, FullPrecision, Quantizer, above, at_least, grid
from qtl.nn.quantizers.dorefa import DoReFa
from qtl.nn.quantizers.even import Even
from qtl.nn.quantizers.learned import LSQ, TTQ
from qtl.nn.quantizers.stochastic import StochasticBinaryConnect, StochasticTernaryConnect
from qtl.nn.quantizers.study import BWN, TWN, BinaryConnect, TernaryConnect

__all__ = [
    "BWN",
    "LSQ",
    "TTQ",
    "TWN",
    "AbsMean",
    "BinaryConnect",
    "Code",
    "DoReFa",
    "Even",
    "FullPrecision",
    "Quantizer",
    "StochasticBinaryConnect",
    "StochasticTernaryConnect",
    "TernaryConnect",
    "above",
    "at_least",
    "grid",
]
