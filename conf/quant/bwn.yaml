# Binary weight network: ±1, with a scale for each row.
_target_: qtl.nn.quantizers.BWN
