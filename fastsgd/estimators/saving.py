"""`save` and `load`."""

import os
from typing import Any

from sklearn.pipeline import Pipeline

from fastsgd.encoders import fields
from fastsgd.encoders.saved import KINDS as ENCODERS
from fastsgd.estimators.attributes import install
from fastsgd.estimators.base import Trainable, require_fitted
from fastsgd.estimators.fm import FMClassifier, FMRegressor
from fastsgd.estimators.kernel import KernelClassifier, KernelRegressor
from fastsgd.estimators.label_tree import LabelTreeClassifier
from fastsgd.estimators.linear import LinearClassifier, LinearRegressor
from fastsgd.estimators.polynomial import PolynomialClassifier, PolynomialRegressor
from fastsgd.estimators.sgd import SGDClassifier, SGDRegressor
from fastsgd.fitting.model_file import ModelFile, open_model
from fastsgd.fitting.recipes import own_name, parameters_of
from fastsgd.fitting.saved import Saved
from fastsgd.io._archive import Tree

KINDS: dict[str, type[Trainable]] = {
    kind.__name__: kind
    for kind in (
        SGDClassifier, SGDRegressor, LinearClassifier, LinearRegressor, PolynomialClassifier,
        PolynomialRegressor, FMClassifier, FMRegressor, KernelClassifier, KernelRegressor,
        LabelTreeClassifier,
    )
}  # fmt: skip


def save(model: Any, path: ModelFile, *, compact: bool = False) -> None:
    """Write a fitted model to a file for `load`, without pickle.

    Parameters
    ----------
    model : estimator or Pipeline
        One of fastsgd's estimators, alone or after one encoder. A vectorizer may be
        scikit-learn's own, and then loads as fastsgd's.
    path : path, or open binary file
        A path is replaced only once the new file is complete.
    compact : bool, default=False
        Leave out `history_`, and the state that `partial_fit` goes on from. Predictions are the
        same.

    Examples
    --------
    >>> import io, fastsgd
    >>> model = fastsgd.LinearRegressor().fit([[0.0], [1.0]], [1.0, 3.0])
    >>> fastsgd.save(model, io.BytesIO())
    """
    if isinstance(model, str | os.PathLike):
        raise TypeError("save takes the model first, and then the path.")
    saved_of(model).save(path, compact, check=model_of)


def load(path: ModelFile) -> Any:
    """The fitted estimator or Pipeline that `save` wrote. Nothing in the file is run as code.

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
        return model_of(Saved.read(tree))


def saved_of(model: Any) -> Saved:
    """Of a fitted estimator or Pipeline, whose arrays it shares."""
    encoder, estimator = steps_of(model)
    own_name(estimator)
    if encoder is None:
        return Saved(estimator, require_fitted(estimator))
    (first, _), (second, _) = model.steps
    stored = fields.saved_encoder(encoder)
    return Saved(estimator, require_fitted(estimator), stored, (first, second))


def model_of(saved: Saved) -> Any:
    """The estimator, or the Pipeline."""
    estimator = KINDS[saved.kind](**parameters_of(saved.recipe))
    install(estimator, saved.fitted)
    if saved.encoder is None:
        return estimator
    first, second = saved.step_names
    return Pipeline([(first, fields.loaded_encoder(saved.encoder)), (second, estimator)])


def steps_of(model: Any) -> tuple[Any, Any]:
    """The encoder or None, and the estimator."""
    if not isinstance(model, Pipeline):
        return None, model
    steps = [step for _, step in model.steps]
    if type(model) is not Pipeline or len(steps) != 2 or not fields.is_encoder(steps[0]):
        raise TypeError(
            f"fastsgd takes a plain Pipeline of one encoder ({', '.join(ENCODERS)}) and one "
            f"estimator, not a {type(model).__name__} of "
            f"{', '.join(type(step).__name__ for step in steps)}."
        )
    return steps[0], steps[1]


def pipeline_fields(pipeline: Pipeline, encoder: Any) -> Tree:
    names = [name for name, _ in pipeline.steps]
    return {"steps": names, "encoder": fields.saved_encoder(encoder).fields()}
