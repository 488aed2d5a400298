# Chains from the first word to the last, as in a plain LSTM. No parser.
_target_: qtl.data.trees.Chain
