# Parse with Stanza: dependencies for child-sum, binarized constituents for binary.
_target_: qtl.data.trees.Stanza
lang: en
# A local folder of models, used as it is. Without one, Stanza's own download into qtl's cache.
dir: ${oc.env:STANZA_RESOURCES_DIR,null}
