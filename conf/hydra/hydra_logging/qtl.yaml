# While a sweep is prepared: what qtl has to say, and only warnings from libraries.
version: 1
disable_existing_loggers: false
handlers:
  console:
    class: logging.StreamHandler
    stream: ext://sys.stdout
root:
  level: WARNING
  handlers: [console]
loggers:
  qtl:
    level: INFO
  hydra_plugins:
    level: ERROR  # Optuna's sweeper would tell each failure again
  optuna.storages:
    level: WARNING
