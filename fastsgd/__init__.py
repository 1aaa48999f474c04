"""Fast training of regularized loss models on large sparse data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastsgd import datasets as datasets
    from fastsgd import distributed as distributed
    from fastsgd import plot as plot
    from fastsgd import reference as reference
    from fastsgd._config import show_config as show_config
    from fastsgd.encoders.table.encoder import TableEncoder as TableEncoder
    from fastsgd.encoders.vectorizers import CountVectorizer as CountVectorizer
    from fastsgd.encoders.vectorizers import HashingVectorizer as HashingVectorizer
    from fastsgd.encoders.vectorizers import TfidfVectorizer as TfidfVectorizer
    from fastsgd.estimators.explaining import effects as effects
    from fastsgd.estimators.explaining import explain as explain
    from fastsgd.estimators.export import to_sklearn as to_sklearn
    from fastsgd.estimators.fm import FMClassifier as FMClassifier
    from fastsgd.estimators.fm import FMRegressor as FMRegressor
    from fastsgd.estimators.kernel import KernelClassifier as KernelClassifier
    from fastsgd.estimators.kernel import KernelRegressor as KernelRegressor
    from fastsgd.estimators.label_tree import LabelTreeClassifier as LabelTreeClassifier
    from fastsgd.estimators.linear import LinearClassifier as LinearClassifier
    from fastsgd.estimators.linear import LinearRegressor as LinearRegressor
    from fastsgd.estimators.named import make_model as make_model
    from fastsgd.estimators.path import regularization_path as regularization_path
    from fastsgd.estimators.polynomial import PolynomialClassifier as PolynomialClassifier
    from fastsgd.estimators.polynomial import PolynomialRegressor as PolynomialRegressor
    from fastsgd.estimators.saving import load as load
    from fastsgd.estimators.saving import save as save
    from fastsgd.estimators.sgd import SGDClassifier as SGDClassifier
    from fastsgd.estimators.sgd import SGDRegressor as SGDRegressor
    from fastsgd.estimators.streaming import fit_stream as fit_stream
    from fastsgd.io._dump import dump_svmlight as dump_svmlight
    from fastsgd.io._load import iter_svmlight as iter_svmlight
    from fastsgd.io._load import load_svmlight as load_svmlight
    from fastsgd.predictor import Predictor as Predictor

__version__ = "0.3.0"

# Loaded on first use: importing scikit-learn takes most of a second.
_HOMES = {
    "KernelClassifier": "estimators.kernel",
    "KernelRegressor": "estimators.kernel",
    "LabelTreeClassifier": "estimators.label_tree",
    "LinearClassifier": "estimators.linear",
    "LinearRegressor": "estimators.linear",
    "FMClassifier": "estimators.fm",
    "FMRegressor": "estimators.fm",
    "PolynomialClassifier": "estimators.polynomial",
    "PolynomialRegressor": "estimators.polynomial",
    "Predictor": "predictor",
    "SGDClassifier": "estimators.sgd",
    "SGDRegressor": "estimators.sgd",
    "CountVectorizer": "encoders.vectorizers",
    "HashingVectorizer": "encoders.vectorizers",
    "TfidfVectorizer": "encoders.vectorizers",
    "TableEncoder": "encoders.table.encoder",
    "dump_svmlight": "io._dump",
    "effects": "estimators.explaining",
    "explain": "estimators.explaining",
    "fit_stream": "estimators.streaming",
    "iter_svmlight": "io._load",
    "load": "estimators.saving",
    "load_svmlight": "io._load",
    "make_model": "estimators.named",
    "regularization_path": "estimators.path",
    "save": "estimators.saving",
    "show_config": "_config",
    "to_sklearn": "estimators.export",
}
_MODULES = ("datasets", "distributed", "plot", "reference")

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    # help() fetches every name listed, and `distributed` and `plot` need extras.
    return [*_HOMES, "datasets", "reference", "__version__"]
