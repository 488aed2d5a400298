# The STS Benchmark (Cer et al. 2017), with balanced trees and word pieces.
# Downloaded on first use, or taken from the folder or URL in QTL_MIRROR.
defaults:
  - override /trees@_global_.trees: balanced
  - _self_

_target_: qtl.data.stsb.Stsb
