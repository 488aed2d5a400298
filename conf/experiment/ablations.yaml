# @package _global_
# One setting changed at a time. The warm starts need the runs that `make ablations` trains first.
grids:
  - model=childsum,binary,gru quant=none,bwn
  - model=bag
  - quant_for.W=bwn
  - quant_for.U=bwn
  - quant_for.U_f=bwn
  - quant=bwn quant.group=10,30
  - quant=bwn activations.bits=8,4
  - quant=bwn quant_for.head=lsq4,bwn
  - quant=bwn recipe.init=multirun/floats/\${seed}

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4
