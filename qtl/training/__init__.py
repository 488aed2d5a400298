"""One run: typed settings in, a result out. Knows nothing of Hydra or MLflow."""
