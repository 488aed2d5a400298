# Synthetic pairs, trees and word vectors from a seeded generator. Nothing is downloaded.
_target_: qtl.data.demo.Demo
train_pairs: 400
dev_pairs: 100
test_pairs: 200
width: 24  # of the word vectors
seed: 0
task: relatedness  # or labels: duplicates | entailment (of pairs) | sentiment (of sentences and nodes)
