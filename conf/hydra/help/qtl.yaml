defaults: [default, _self_]
app_name: qtl
template: |
  Train quantized Tree-LSTMs, one or a sweep, and log them to MLflow.

    python -m qtl.run quant=bwn data=demo                   one run
    python -m qtl.run -m quant=bc,tc,bwn,twn seed=0,1,2     a sweep on all cores; repeat it to resume
    python -m qtl.run -m hydra/sweeper=optuna 'recipe.lr=interval(0.001,0.1)'    a search
    python -m qtl.run experiment=tables                     the sweep of an experiment file
    python -m qtl.run quant=mine --config-dir my_conf       with option files of your own

  Choices, as in quant=bwn:

  $APP_CONFIG_GROUPS
  Settings of these choices, as in recipe.epochs=5:

  $CONFIG
  --cfg job prints only the settings, and --hydra-help lists Hydra's flags.
