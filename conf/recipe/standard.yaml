# Train the quantized matrices, straight-through.
_target_: qtl.training.settings.Recipe
matrices: trained  # trained | frozen | quantized_after
epochs: 10
batch_size: 25
optimizer: adagrad  # adagrad | adamw
lr: 0.025
schedule: constant  # constant | one_cycle
weight_decay: 1.0e-4
vector_dropout: 0.0  # of the numbers in word vectors
word_dropout: 0.0  # of whole words
head_dropout: 0.0  # of the roots' units
keep: best  # the epoch with the best dev Pearson, or the last
extra_pairs: null  # a file of teacher-scored pairs
extra_per_epoch: 0
