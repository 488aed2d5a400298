# A word's vector is the sum of its pieces', so no word is unknown.
_target_: qtl.data.vectors.Pieces
path: null  # a Model2Vec folder or hub name; without it, the table in the wordllama package
bits: 32  # 32 | 8 | 4 | 2 | 1
pieces: 32000  # at most; the most frequent are kept
width: null  # cut the table to this width, and rotate it to lose little at few bits
lr: 0.0  # the learning rate of the vectors; 0 freezes them
