# The child-sum Tree-GRU, on dependency trees.
_target_: qtl.training.settings.Model
cell: gru
