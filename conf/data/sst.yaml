# The Stanford Sentiment Treebank (Socher et al. 2013) in five classes, with word pieces.
# A binary cell trains on its trees, with a loss at every node; other cells get balanced trees.
defaults:
  - override /trees@_global_.trees: given_or_balanced
  - _self_

_target_: qtl.data.sst.Sst
