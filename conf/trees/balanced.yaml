# Balanced trees over the words. No parser.
_target_: qtl.data.trees.Balanced
