# Train the quantized matrices, straight-through. `--help` lists the settings.
_target_: qtl.training.settings.Recipe
