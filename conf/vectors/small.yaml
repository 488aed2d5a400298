# Learned pieces for experiment=small.
defaults: [pieces, _self_]
bits: 2
width: 128
pieces: 24500
lr: 8.0e-3
