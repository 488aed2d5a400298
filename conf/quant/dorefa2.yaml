defaults: [dorefa, _self_]
bits: 2
