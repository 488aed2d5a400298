# Learned step size quantization, at 2 to 8 bits.
_target_: qtl.nn.quantizers.LSQ
