# Ternary weight network: −1, 0 or +1, with a scale for each row.
_target_: qtl.nn.quantizers.TWN
