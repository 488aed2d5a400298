defaults:
  - model: childsum
  - quant: none
  - layernorm: "off"
  - recipe: standard
  - trees: given  # before `data`, whose options may choose another default
  - data: sick
  - vectors: default
  - _self_
  - experiment: null
  - override hydra/hydra_logging: qtl
  - override hydra/job_logging: qtl

seed: 0
threads: 1  # for each run
device: cpu  # cpu | cuda
rerun: false  # true trains a run again although it has finished before

hydra:
  # The job's name is the sweep's: the time and a random suffix.
  run:
    dir: outputs/${hydra.job.name}
  sweep:
    dir: multirun/${hydra.job.name}
    subdir: ${hydra.job.env_set.QTL_JOB}  # its place in the sweep, whichever runs are skipped
