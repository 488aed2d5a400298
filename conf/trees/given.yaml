# The trees that come with the data: its own, or those in data.parses.
_target_: qtl.data.trees.Given
