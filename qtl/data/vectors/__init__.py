"""The table of vectors that a model reads: of whole words, or of their pieces."""

from qtl.data.vectors.settings import Pieces, Vectors, VectorSettings

__all__ = ["Pieces", "VectorSettings", "Vectors"]
