# The usual form: LN(W x) + LN(U h) + b for each gate.
_target_: qtl.nn.norms.ActivationNorm
gain: 0.3  # at the start
eps: 1.0e-5
