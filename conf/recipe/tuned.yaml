# The best recipe found on SICK's dev split with the gold pairs alone.
defaults: [standard, _self_]
optimizer: adamw
lr: 3.0e-3
schedule: one_cycle
weight_decay: 0.05
vector_dropout: 0.2
epochs: 15
