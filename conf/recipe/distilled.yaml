# The gold pairs, and in each epoch a fresh draw of those that `python -m qtl.teach` scored.
defaults: [tuned, _self_]
extra_pairs: taught/pairs.tsv
extra_per_epoch: 18000
batch_size: 50
vector_dropout: 0.05
epochs: 20
