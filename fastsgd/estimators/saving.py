"""`save` and `load`."""

from typing import Any

from fastsgd.estimators.base import Estimator, own_name
from fastsgd.estimators.fm import FMClassifier, FMRegressor
from fastsgd.estimators.kernel import KernelClassifier, KernelRegressor
from fastsgd.estimators.linear import LinearClassifier, LinearRegressor
from fastsgd.estimators.polynomial import PolynomialClassifier, PolynomialRegressor
from fastsgd.estimators.sgd import SGDClassifier, SGDRegressor
from fastsgd.fitting.model_file import ModelFile, open_model, write_model
from fastsgd.io._archive import Section

KINDS: dict[str, type[Estimator]] = {
    kind.__name__: kind
    for kind in (
        SGDClassifier, SGDRegressor, LinearClassifier, LinearRegressor, PolynomialClassifier,
        PolynomialRegressor, FMClassifier, FMRegressor, KernelClassifier, KernelRegressor,
    )
}  # fmt: skip


def save(model: Any, path: ModelFile, *, compact: bool = False) -> None:
    """Write a fitted model to a file for `load`, without pickle.

    Parameters
    ----------
    model : estimator
        One of fastsgd's own.
    path : path, or open binary file
        A path is replaced only once the new file is complete.
    compact : bool, default=False
        Leave out the training state and the history.

    Examples
    --------
    >>> import io, fastsgd
    >>> model = fastsgd.LinearRegressor().fit([[0.0], [1.0]], [1.0, 3.0])
    >>> fastsgd.save(model, io.BytesIO())
    """
    own_name(model)
    write_model(path, model.__fastsgd_write__(compact), read_model)


def load(path: ModelFile) -> Any:
    """The fitted model in a file that `save` wrote. Nothing in the file is run as code.

    Parameters
    ----------
    path : path, or open binary file

    Raises
    ------
    ValueError
        If the file is truncated, corrupt, inconsistent or from a newer format.

    Examples
    --------
    >>> import io, fastsgd
    >>> file = io.BytesIO()
    >>> fastsgd.LinearRegressor().fit([[0.0], [1.0]], [1.0, 3.0]).save(file)
    >>> fastsgd.load(io.BytesIO(file.getvalue())).predict([[2.0]]).round(2)
    array([5.])
    """
    with open_model(path) as tree:
        return read_model(tree)


def read_model(tree: Section) -> Any:
    return KINDS[tree.choice("estimator", KINDS)].__fastsgd_read__(tree)
