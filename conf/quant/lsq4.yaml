defaults: [lsq, _self_]
bits: 4
