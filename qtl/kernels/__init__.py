"""The hand-written kernels, in Numba. They know no cell, and `qtl.engine.steps` calls them."""
