# DoReFa-Net, at 2 to 8 bits.
_target_: qtl.nn.quantizers.DoReFa
