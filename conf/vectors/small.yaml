# Learned pieces for experiment=small.
defaults: [pieces, _self_]
bits: 2
width: 128
pieces: 24500
lr: 5.0e-3
