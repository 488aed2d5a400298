# Train in full precision and quantize afterwards.
defaults: [standard, _self_]
matrices: quantized_after
