"""Training and prediction on a Dask cluster. Needs the `dask` extra."""

from fastsgd.distributed._predict import decision_function, predict
from fastsgd.distributed._svmlight import read_svmlight
from fastsgd.distributed._train import fit

__all__ = ["decision_function", "fit", "predict", "read_svmlight"]
