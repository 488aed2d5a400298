"""A model as a short list of operations, which every back end reads. Needs only Python."""
