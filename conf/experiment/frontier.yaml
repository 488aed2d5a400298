# @package _global_
# Accuracy against file size. The distilled rows need the file that `python -m qtl.teach` writes.
grids:
  - recipe=tuned quant=bwn vectors.bits=32,8,4,2,1
  - recipe=tuned quant=twn vectors.bits=2
  - recipe=tuned quant=bwn vectors.bits=1 trees=balanced,chain
  # Full precision had a search of its own, and wants far more weight decay.
  - recipe=tuned quant=none recipe.lr=0.012 recipe.weight_decay=0.5
  - recipe=distilled quant=bwn vectors.bits=1 trees=given,balanced
  - recipe=distilled quant=none

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4
