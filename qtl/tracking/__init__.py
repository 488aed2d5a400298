"""The only code that imports MLflow, which is made quiet and kept off the network first."""

import logging
import os

for _name, _value in {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",  # or it is fetched from GitHub
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "3",  # 12 seconds of pauses, where the default has minutes
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_LOGGING_LEVEL": "ERROR",
    "MLFLOW_DISABLE_AGENT_HINT": "true",
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # workers for features that qtl does not use
}.items():
    os.environ.setdefault(_name, _value)

logging.getLogger("urllib3.connectionpool").setLevel(logging.ERROR)  # or it warns of each retry
# It logs what it also raises. Unlike `disabled`, a filter outlasts Hydra's setting up of the log.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda _: False)
