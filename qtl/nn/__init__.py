"""The model: quantizers, quantized gates, the two cells and the head."""
