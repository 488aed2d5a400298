"""The model: cells, norms, quantizers, readouts and heads, and the network that they make."""
