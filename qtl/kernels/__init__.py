"""Numba kernels that CPU training and the runtime share. Nothing here imports torch."""
