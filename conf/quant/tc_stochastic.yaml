# TernaryConnect with random rounding while training.
_target_: qtl.nn.quantizers.StochasticTernaryConnect
