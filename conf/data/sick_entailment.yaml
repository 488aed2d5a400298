# SICK's pairs, parses and vectors, labelled CONTRADICTION, ENTAILMENT or NEUTRAL.
_target_: qtl.data.sick.SickEntailment
