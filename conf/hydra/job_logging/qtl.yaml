# During a run: everything to run.log, and only warnings to the terminal.
version: 1
disable_existing_loggers: false
formatters:
  timed:
    format: "%(asctime)s %(levelname)s %(message)s"
handlers:
  console:
    class: logging.StreamHandler
    level: WARNING
  file:
    class: logging.FileHandler
    formatter: timed
    filename: ${hydra.runtime.output_dir}/run.log
    encoding: utf-8
root:
  level: WARNING
  handlers: [console, file]
loggers:
  qtl:
    level: INFO
