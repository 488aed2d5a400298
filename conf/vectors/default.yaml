# Vectors of whole words. Without a path, on data that has none of its own, word pieces.
_target_: qtl.data.vectors.Vectors
path: null  # a GloVe, word2vec or fastText file; without it, those of SICK or the demo
bits: 32  # 32 | 8 | 4 | 2 | 1
extra_words: 0  # further words to keep from the top of the file, for text beyond the data set
width: null  # reduce the vectors to this width, and rotate them to lose little at few bits
lr: 0.0  # the learning rate of the vectors; 0 freezes them
