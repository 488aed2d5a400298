# Learned pieces for experiment=tiny.
defaults: [small, _self_]
bits: 1
pieces: 6600
