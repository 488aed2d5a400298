# Your own scored pairs, in CSV, TSV or JSON Lines. Set vectors.path as well.
defaults:
  - override /trees@_global_.trees: stanza
  - _self_

_target_: qtl.data.files.Files
train: null
dev: null  # without it, a tenth of the training file
test: null  # likewise
name: files  # in MLflow and in tables
columns: null  # [first sentence, second sentence, score], by name or counted from 1
range: null  # [lowest, highest] score; without it, the training scores' range rounded outward
parses: []  # CoNLL-U and Penn bracket files, for trees=given
