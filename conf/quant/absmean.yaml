# BitNet b1.58: −1, 0 or +1, with a scale for each matrix.
_target_: qtl.nn.quantizers.AbsMean
