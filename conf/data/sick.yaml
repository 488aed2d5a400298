# SICK (Marelli et al. 2014) in the SemEval-2014 split, with reference parses and GloVe vectors.
# Downloaded on first use, or taken from the folder or URL in QTL_MIRROR.
_target_: qtl.data.sick.Sick
