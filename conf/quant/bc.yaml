# BinaryConnect: ±1.
_target_: qtl.nn.quantizers.BinaryConnect
