# @package _global_
# The tree's state corrects the sum of the word vectors, and the head gets a pair's cosine.
readout:
  _target_: qtl.nn.readouts.Residual
model:
  hidden: null  # the width of the word vectors
