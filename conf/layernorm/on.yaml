# The study's form: the columns of each quantized matrix are normalised.
_target_: qtl.nn.norms.WeightNorm
gain: 0.05  # at the start; at 1 the gates saturate
eps: 1.0e-5
