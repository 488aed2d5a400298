# Full precision.
_target_: qtl.nn.quantizers.FullPrecision
