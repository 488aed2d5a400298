# For the Sentiment Treebank's trees, with vectors=pieces vectors.lr=0.03.
defaults: [tuned, _self_]
epochs: 4
batch_size: 25
lr: 4.0e-3
