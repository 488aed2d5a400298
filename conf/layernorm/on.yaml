# The study's form: the columns of each quantized matrix are normalised.
_target_: qtl.nn.norms.WeightNorm
