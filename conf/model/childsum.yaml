# The child-sum Tree-LSTM, on dependency trees.
_target_: qtl.training.settings.Model
cell: childsum
