"""What `python -m qtl.predict` does: a file of examples in, the same rows with answers out."""
