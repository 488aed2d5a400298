# @package _global_
# Full precision and the study's quantizers on four tasks. SICK's runs are those of Table I.
grids:
  - data=sick quant=none
  - data=sick layernorm=off,on quant=bc,tc,bwn,twn
  - data=sick_entailment recipe=tuned readout.normalize=true quant=none
  - data=sick_entailment recipe=tuned readout.normalize=true layernorm=off,on quant=bc,tc,bwn,twn
  - data=stsb recipe=small recipe.epochs=4 readout=residual vectors=small quant=none
  - data=stsb recipe=small recipe.epochs=4 readout=residual vectors=small layernorm=off,on quant=bc,tc,bwn,twn
  - data=sst model=binary recipe=sentiment vectors=pieces vectors.lr=0.03 quant=none
  - data=sst model=binary recipe=sentiment vectors=pieces vectors.lr=0.03 layernorm=off,on quant=bc,tc,bwn,twn

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2
