"""A model file as C for small devices, and as WebAssembly for browsers."""
