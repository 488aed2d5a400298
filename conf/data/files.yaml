# Your own scored pairs or labelled examples, in CSV, TSV, JSON Lines, Parquet or .xlsx.
defaults:
  - override /trees@_global_.trees: stanza
  - _self_

_target_: qtl.data.files.Files
train: null
dev: null  # without it, the rows that a split column marks, or else a tenth of the training file
test: null  # likewise
name: files  # in MLflow and in tables
columns: null  # [a, b, score or label] or [text, label], by name or counted from 1
range: null  # [lowest, highest] score; without it, the training scores' range rounded outward
parses: []  # CoNLL-U and Penn bracket files, for trees=given
task: null  # scores or labels; without it, numbers are scores and words are labels
skip_unscored: false  # leave out the rows without a score or label

# Where a file is ambiguous, the message names one of these.
header: null  # its line, or 0 if there is none
encoding: null
decimal: null  # point or comma
sheet: null  # of a workbook
