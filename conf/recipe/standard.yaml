# Train the quantized matrices, straight-through.
_target_: qtl.training.settings.Recipe
matrices: trained  # trained | frozen | quantized_after
epochs: 10
batch_size: 25
optimizer: adagrad  # adagrad | adamw
lr: 0.025
schedule: constant  # constant | one_cycle
weight_decay: 1.0e-4
dropout: 0.0  # on word vectors
keep: best  # the epoch with the best dev Pearson, or the last
extra_pairs: null  # a file of teacher-scored pairs
extra_per_epoch: 0
