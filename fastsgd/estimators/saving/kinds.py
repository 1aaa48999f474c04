"""The estimators that a model file can name."""

from fastsgd.estimators.base import Estimator
from fastsgd.estimators.fm import FMClassifier, FMRegressor
from fastsgd.estimators.kernel import KernelClassifier, KernelRegressor
from fastsgd.estimators.linear import LinearClassifier, LinearRegressor
from fastsgd.estimators.polynomial import PolynomialClassifier, PolynomialRegressor
from fastsgd.estimators.saving.family import Family
from fastsgd.estimators.saving.kernel import KernelFamily
from fastsgd.estimators.saving.linear import LinearFamily, SGDFamily
from fastsgd.estimators.saving.nonlinear import FactorizedFamily, PolynomialFamily
from fastsgd.estimators.sgd import SGDClassifier, SGDRegressor

KINDS: dict[str, tuple[type[Estimator], Family]] = {
    "SGDClassifier": (SGDClassifier, SGDFamily()),
    "SGDRegressor": (SGDRegressor, SGDFamily()),
    "LinearClassifier": (LinearClassifier, LinearFamily()),
    "LinearRegressor": (LinearRegressor, LinearFamily()),
    "PolynomialClassifier": (PolynomialClassifier, PolynomialFamily()),
    "PolynomialRegressor": (PolynomialRegressor, PolynomialFamily()),
    "FMClassifier": (FMClassifier, FactorizedFamily()),
    "FMRegressor": (FMRegressor, FactorizedFamily()),
    "KernelClassifier": (KernelClassifier, KernelFamily()),
    "KernelRegressor": (KernelRegressor, KernelFamily()),
}


def kind_of(estimator: object) -> tuple[str, Family]:
    for name, (estimator_type, family) in KINDS.items():
        if type(estimator) is estimator_type:
            return name, family
    raise TypeError(
        f"A model file holds only fastsgd's own estimators, and {type(estimator).__name__} would "
        "come back as another class. Use pickle for a subclass."
    )
