# TernaryConnect: −1, 0 or +1.
_target_: qtl.nn.quantizers.TernaryConnect
