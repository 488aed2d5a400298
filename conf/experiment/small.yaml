# @package _global_
# One run, for any data: a model of at most 1,000,000 bytes that reads any text, with no parser.
defaults:
  - override /quant: bwn
  - override /recipe: small
  - override /readout: residual
  - override /trees: balanced
  - override /vectors: small
