"""Files in, pairs of trees and word vectors out. Importable without torch."""
