# The preset behind hydra/launcher=submitit_slurm: what one run needs. Add what your cluster needs
# on the command line, as in hydra.launcher.partition=cpu.
defaults: [submitit_slurm, _self_]
mem_gb: 2
timeout_min: 60
array_parallelism: 64
stderr_to_stdout: true
