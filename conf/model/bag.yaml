# The mean of the word vectors: the baseline that shows what a tree adds.
_target_: qtl.training.settings.Model
cell: bag
hidden: null  # the width of the word vectors
