# @package _global_
# The small models, and what each part adds.
grids:
  - data=stsb experiment=small,tiny
  - data=stsb experiment=small model=bag quant=none
  - data=stsb experiment=small readout=root

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4
