# The frozen word vectors.
_target_: qtl.data.vectors.Vectors
path: null  # a GloVe, word2vec or fastText file; without it, those of SICK or the demo
bits: 32  # 32 | 8 | 4 | 2 | 1
extra_words: 0  # further words to keep from the top of the file, for text beyond the data set
