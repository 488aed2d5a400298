# @package _global_
# Full precision and the study's quantizers on four tasks. SICK's runs are those of Table I.
grids:
  - data=sick quant=none
  - data=sick layernorm=off,on quant=bc,tc,bwn,twn
  - data=sick_entailment recipe=tuned quant=none
  - data=sick_entailment recipe=tuned layernorm=off,on quant=bc,tc,bwn,twn
  - data=stsb vectors=pieces vectors.width=128 vectors.bits=4 recipe.epochs=6 quant=none
  - data=stsb vectors=pieces vectors.width=128 vectors.bits=4 recipe.epochs=6 layernorm=off,on quant=bc,tc,bwn,twn
  - data=sst model=binary vectors=pieces vectors.bits=4 recipe.epochs=6 quant=none
  - data=sst model=binary vectors=pieces vectors.bits=4 recipe.epochs=6 layernorm=off,on quant=bc,tc,bwn,twn

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2
