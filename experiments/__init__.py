"""Studies and benchmarks that use qtl as a library."""
