# The binary Tree-LSTM, on binarized constituency trees.
_target_: qtl.training.settings.Model
cell: binary
