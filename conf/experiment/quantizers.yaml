# @package _global_
# Every quantizer on child-sum, trained and post-training, with and without LayerNorm.
grids:
  - quant=none
  - recipe=standard,ptq layernorm=off,on quant=bc,tc,bwn,twn,absmean,dorefa2,dorefa4,bc_stochastic,tc_stochastic
  # These learn their levels, so they have no post-training form.
  - layernorm=off,on quant=ttq,lsq2,lsq4

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2
