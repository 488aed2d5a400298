# The root's state is the sentence's vector, as in the study.
_target_: qtl.nn.readouts.Root
