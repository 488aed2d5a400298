# The trees that come with the data if they fit the cell, and otherwise balanced ones.
_target_: qtl.data.source.GivenOrBalanced
