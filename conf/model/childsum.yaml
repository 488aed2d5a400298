# The child-sum Tree-LSTM, on dependency trees.
_target_: qtl.training.settings.Model
cell: childsum
hidden: 150
head_hidden: 50
classes: 5
