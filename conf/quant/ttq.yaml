# Trained ternary quantization: two learned scales for each matrix.
_target_: qtl.nn.quantizers.TTQ
