# The quantized matrices stay at their random start; all else learns.
defaults: [standard, _self_]
matrices: frozen
