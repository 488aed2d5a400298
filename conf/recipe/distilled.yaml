# The gold pairs, and in each epoch a fresh draw of those that `python -m qtl.teach` scored.
defaults: [tuned, _self_]
extra_pairs: taught/pairs.tsv
extra_per_epoch: 25000
batch_size: 100
lr: 1.0e-2
weight_decay: 0.05
vector_dropout: 0.05
word_dropout: 0.02
head_dropout: 0.1
