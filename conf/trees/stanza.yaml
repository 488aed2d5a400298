# Parse with Stanza: dependencies for child-sum, binarized constituents for binary.
_target_: qtl.data.trees.Stanza
lang: en
dir: null  # a local folder of models; without it they download on first use
