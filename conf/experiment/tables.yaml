# @package _global_
# Tables I and II under both recipes: 34 cells a seed, on all cores.
grids:
  # Full precision serves both recipes, and has no LayerNorm row.
  - model=childsum,binary quant=none
  - model=childsum,binary recipe=paper,standard layernorm=off,on quant=bc,tc,bwn,twn

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4
