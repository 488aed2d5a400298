# The best recipe found for 1-bit weights on SICK's dev split, with the gold pairs alone.
defaults: [standard, _self_]
epochs: 12
batch_size: 50
optimizer: adamw
lr: 7.0e-3
schedule: one_cycle
weight_decay: 0.1
vector_dropout: 0.15
head_dropout: 0.2
