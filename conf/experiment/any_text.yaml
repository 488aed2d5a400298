# @package _global_
# The small models, and what each part adds. The teacher's file comes from `make any-text`.
grids:
  - data=stsb experiment=small,tiny
  - data=stsb experiment=small model=bag quant=none
  - data=stsb experiment=small readout=root
  - data=stsb experiment=small recipe.extra_pairs=taught/stsb.tsv recipe.extra_per_epoch=5000

hydra:
  sweeper:
    params:  # for every grid
      seed: 0,1,2,3,4
