defaults:
  - model: childsum
  - quant: none
  - layernorm: "off"
  - recipe: standard
  - readout: root  # after `model`, whose size an option may set
  - trees: given  # before `data`, whose options may choose another default
  - data: sick
  - vectors: default
  - _self_
  - experiment: null
  - override hydra/launcher: joblib
  - override hydra/help: qtl
  - override hydra/hydra_logging: qtl
  - override hydra/job_logging: qtl

quant_for: {}  # a `quant` option for one matrix, the head or the vectors: quant_for.U=twn
activations: {}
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
