# The binary Tree-LSTM, on binarized constituency trees.
_target_: qtl.training.settings.Model
cell: binary
hidden: 150
head_hidden: 50
classes: 5
