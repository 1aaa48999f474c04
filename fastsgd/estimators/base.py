"""What every estimator shares. It turns its parameters into a job, and keeps the result."""

import operator
from dataclasses import replace
from functools import partial
from typing import Any, Self, TypeVar, cast

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Matrix
from fastsgd.core.targets import require_weight
from fastsgd.core.threads import thread_count
from fastsgd.estimators import old_pickles
from fastsgd.estimators.attributes import Derived, Field, Holder, fitted_of, install
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.answers import Answers
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.job import Job, Scoring
from fastsgd.fitting.model_file import (
    VERSION,
    ModelFile,
    fitted_parameters,
    require_version,
)
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.recipes import criterion_in, criterion_of, defaults_of, parameters_of
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.settings import new_job
from fastsgd.io._fields import Unpickled, picklable
from fastsgd.models.model import PerRow, losses

E = TypeVar("E", bound="Trainable")
BY_HAND = ("coef_", "intercept_", "classes_", "n_features_in_", "feature_names_in_")


class Trainable(Holder, BaseEstimator, recipes.Recipe):
    """Whatever the driver fits, and a model file holds."""

    _checked_job = cast(tuple[tuple[object, ...], Job | None], ((), None))  # See `job_of`.

    n_features_in_ = Field("schema", "n_features", unset=0)
    feature_names_in_ = Field("schema", "names")

    def save(self, path: ModelFile, *, compact: bool = False) -> None:
        """Write a file for `fastsgd.load`.

        Parameters
        ----------
        path : path, or open binary file
            A path is replaced only once the new file is complete.
        compact : bool, default=False
            Leave out `history_`, and the state that `partial_fit` goes on from. Predictions are the
            same.
        """
        recipes.own_name(self)
        Saved(self, self._require_fitted()).save(path, compact)

    def __getstate__(self) -> dict[str, Any]:
        """What was learnt goes in as the fields of the model file, which pin no class."""
        state = dict(super().__getstate__())
        fitted, _ = state.pop("_fitted", Fitted()), state.pop("_checked_job", None)
        if fitted.criterion is None:
            return state | {name: getattr(self, name) for name in BY_HAND if hasattr(self, name)}
        if not fitted.can_predict:
            return state
        at_fit = fitted_parameters(fitted, defaults_of(type(self)))
        tree = {"version": VERSION, "parameters": at_fit, **fitted.write(pickled=True)}
        return state | {"_fastsgd_model": picklable(tree)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = {**defaults_of(type(self)), **state}
        kind, stochastic = type(self), isinstance(self, recipes.Stochastic)
        criterion = criterion_in(kind, state)
        fitted = old_pickles.take_fitted(state, criterion, recipes.function_type(kind), stochastic)
        if tree := state.pop("_fastsgd_model", None):
            require_version(tree["version"])
            fitted = recipes.read_fitted(kind, Unpickled(tree, {}), state | tree["parameters"])
        by_hand = {name: state.pop(name) for name in BY_HAND if name in state}
        super().__setstate__(state)
        if fitted is not None:
            install(self, fitted)
        for name, value in by_hand.items():
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return fitted_of(self).can_predict

    def _require_fitted(self) -> Fitted:
        """The model as it is now, whatever another thread fits next."""
        if not (fitted := fitted_of(self)).can_predict:
            check_is_fitted(self)
        return fitted


class Estimator(Trainable, recipes.Penalized):
    """One that minimises a mean loss plus a penalty."""

    intercept_ = Field("parts", "intercept")
    alpha_ = Derived(lambda fitted: fitted.criterion.alpha, lambda fitted: fitted.criterion)
    n_iter_ = Field("training", "iterations")
    history_ = Field("training", "history", Fitted.history)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        install(self, driver.fit(job_of(self), MemoryData(X, RowData(y, sample_weight))))
        return self

    def objective(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The exact value of what training minimised: weighted mean loss plus penalty.

        With one model for each class, their objectives are added up.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        return self._objective(X, RowData(y, sample_weight))

    def _input(self, fitted: Fitted, X: Any, offset: Any) -> tuple[Matrix, np.ndarray | None]:
        owner = type(self).__name__
        X = fitted.schema.matrix(X, owner, getattr(self, "grow", None))
        return X, fitted.offset_for(X.shape[0], offset, owner)

    def _answers(self, fitted: Fitted) -> Answers:
        criterion = criterion_of(self, fitted)
        return Answers(fitted.model, fitted.labels, criterion, thread_count(self.n_jobs))

    def _objective(self, X: Any, data: RowData) -> float:
        fitted = self._require_fitted()
        problem = criterion_of(self, fitted).problem(fitted.labels.outputs)
        loss = self._mean(fitted, losses(problem.loss), X, data)
        return loss + fitted.model.penalty(problem.penalty)

    def _mean(
        self, fitted: Fitted, per_row: PerRow, X: Any, data: RowData, scoring: bool = False
    ) -> float:
        owner, schema, model = type(self).__name__, fitted.schema, fitted.model
        reader = Reader(owner, criterion_of(self, fitted), schema, fitted.labels, model.function)
        X = schema.matrix(X, owner, getattr(self, "grow", None))
        schema.expect_offset(offset := fitted.offset_or(data.offset), owner)
        targets = reader.targets(data._replace(offset=offset), X.shape[0], scoring)
        require_weight(targets.total_weight())
        return model.mean(per_row, X, targets, thread_count(self.n_jobs))


class SearchingEstimator(Estimator, recipes.Searching):
    """One that takes alpha="auto"."""

    alpha_search_ = Field("training", "search")


def job_of(estimator: Trainable) -> Job:
    """Checks the parameters, unless they are those of the last time: that outlasts a batch."""
    parameters = parameters_of(estimator)
    checked, job = estimator._checked_job
    if job is None or not all(map(operator.is_, checked, parameters.values())):
        job = replace(new_job(estimator), convergence_warning=ConvergenceWarning)
        estimator._checked_job = tuple(parameters.values()), job
    scorer = parameters.get("scoring")
    scoring = None if scorer is None else Scoring(scorer, partial(holding, estimator))
    return replace(job, scoring=scoring, earlier=fitted_of(estimator))


def holding(estimator: E, fitted: Fitted) -> E:
    """A shallow copy with another model. `copy` would first write out the one that it has."""
    twin = object.__new__(type(estimator))
    for name, value in vars(estimator).items():
        setattr(twin, name, value)
    install(twin, fitted)
    return twin


def require_fitted(estimator: Trainable) -> Fitted:
    return estimator._require_fitted()
