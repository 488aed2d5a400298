app_name: qtl
header: Train quantized Tree-LSTMs, one or a sweep, and log them to MLflow.
footer: --cfg job prints a run's config, and --hydra-help lists Hydra's flags.
template: |
  ${hydra.help.header}

    python -m qtl.run quant=bwn data=demo                   one run
    python -m qtl.run -m quant=bc,tc,bwn,twn seed=0,1,2     a sweep; repeat it to resume
    python -m qtl.run -m ... hydra/launcher=joblib          on all cores
    python -m qtl.run experiment=tables                     the sweep of an experiment file
    python -m qtl.run quant=mine --config-dir my_conf       with option files of your own

  == Choices (axis=option) ==
  $APP_CONFIG_GROUPS

  == Settings (recipe.epochs=5) ==
  $CONFIG
  ${hydra.help.footer}
