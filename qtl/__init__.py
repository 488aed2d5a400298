"""Quantized Tree-LSTMs."""
