"""The model file, and scoring from it with NumPy, safetensors and Numba alone."""
