# For experiment=small and tiny, whose word vectors learn too.
defaults: [tuned, _self_]
epochs: 8
lr: 4.0e-3
weight_decay: 0.6
vector_dropout: 0.2
