# The Sentiment Treebank in two classes: no neutral sentences, and no loss at neutral nodes.
defaults:
  - override /trees@_global_.trees: given_or_balanced
  - _self_

_target_: qtl.data.sst.Sst2
