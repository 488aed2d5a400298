# No normalisation.
_target_: qtl.nn.norms.NoNorm
