# The usual form: LN(W x) + LN(U h) + b for each gate.
_target_: qtl.nn.norms.ActivationNorm
