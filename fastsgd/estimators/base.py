"""What every estimator shares. It turns its parameters into a job, and keeps the result."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache, partial
from typing import Any, ClassVar, Self, TypeVar, cast, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import CRITERION, Criterion, Problem
from fastsgd.core.row_data import RowData, checked_offset
from fastsgd.core.rows import Matrix
from fastsgd.core.targets import require_weight
from fastsgd.core.threads import thread_count
from fastsgd.estimators import old_pickles
from fastsgd.estimators.attributes import Derived, Field, Holder, fitted_of, install
from fastsgd.estimators.parameters import PARAMETERS, Allowed, check_parameters
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.job import Job, Scoring, Settings
from fastsgd.fitting.model_file import (
    VERSION,
    ModelFile,
    fitted_parameters,
    read_parameters,
    require_version,
    storable,
    tree_of,
    write_model,
)
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.warning import warn
from fastsgd.io._archive import Damaged, Section, Tree
from fastsgd.io._fields import Unpickled, picklable
from fastsgd.models.function import PredictionFunction
from fastsgd.models.model import Finish, PerRow, losses

E = TypeVar("E", bound="Trainable")
BY_HAND = ("coef_", "intercept_", "classes_", "n_features_in_", "feature_names_in_")


@dataclass_transform(eq_default=False)
def parametrized(kind: type[E]) -> type[E]:
    """Writes an `__init__` that stores the class's fields."""
    return dataclass(repr=False, eq=False, match_args=False)(kind)


def _defaults_of(kind: type["Trainable"]) -> dict[str, Any]:
    """Of fastsgd's own parameters, to which a subclass may have added others."""
    return {each.name: each.default for each in fields(kind) if each.name in ("loss", *PARAMETERS)}


defaults_of: Callable[[type], dict[str, Any]] = cache(_defaults_of)


class Trainable(Holder, BaseEstimator):
    """Whatever the driver fits, and a model file holds."""

    _losses: ClassVar[Allowed]
    _regresses: ClassVar[bool] = False
    _function: ClassVar[type[PredictionFunction]]
    _narrower: ClassVar[Mapping[str, Allowed]] = {}  # Where a family allows other values.
    _stochastic: ClassVar[bool] = False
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
            Leave out the training state and the history.
        """
        write_model(path, write_estimator(self, compact), partial(read_estimator, type(self)))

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
        criterion = self._criterion_in(state)
        fitted = old_pickles.take_fitted(state, criterion, self._function, self._stochastic)
        if tree := state.pop("_fastsgd_model", None):
            require_version(tree["version"])
            criterion = self._criterion_in(state | tree["parameters"])
            fitted = Fitted.read(Unpickled(tree, {}), criterion, self._function, self._stochastic)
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

    @classmethod
    def _criterion_in(cls, parameters: Mapping[str, Any]) -> Criterion:
        named = {name: parameters[name] for name in CRITERION & defaults_of(cls).keys()}
        return Criterion(regression=cls._regresses, **named)

    @classmethod
    def _check(cls, parameters: Mapping[str, object]) -> None:
        allowed = {**PARAMETERS, "loss": cls._losses, **cls._narrower}
        check_parameters(cls.__name__, parameters, allowed)

    def _new_job(self, parameters: Mapping[str, Any]) -> Job:
        raise NotImplementedError

    def _require_fitted(self) -> Fitted:
        """The model as it is now, whatever another thread fits next."""
        if not (fitted := fitted_of(self)).can_predict:
            check_is_fitted(self)
        return fitted


@parametrized
class Estimator(Trainable):
    """One that minimises a mean loss plus a penalty."""

    loss: str = ""
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float | str = 0.0001
    fit_intercept: bool = True
    epsilon: float = 0.1
    max_iter: int = 1000
    n_jobs: int | None = None
    random_state: int | np.random.RandomState | None = None
    verbose: int = 0

    intercept_ = Field("parts", "intercept")
    alpha_ = Derived(lambda fitted: fitted.criterion.alpha, lambda fitted: fitted.criterion)
    n_iter_ = Field("training", "iterations")
    history_ = Field("training", "history", Fitted.history)

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            It is never changed.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data it has a 0/1 column for each label, and
            may be sparse.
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
            It is never changed.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data it has a 0/1 column for each label, and
            may be sparse.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        return self._objective(X, RowData(y, sample_weight))

    def _settings(self, problem: Problem) -> tuple[Settings, dict[str, str]]:
        """The solver's settings; and the parameters that have no effect, each with the cause."""
        raise NotImplementedError

    def _function_of(self) -> Callable[[int], PredictionFunction]:
        """From a number of columns to the prediction function that the parameters ask for."""
        raise NotImplementedError

    def _new_job(self, parameters: Mapping[str, Any]) -> Job:
        self._check(parameters)
        criterion, searches = self._criterion_in(parameters), isinstance(self.alpha, str)
        if criterion.multi_class == "multinomial" and not LOSSES[self.loss].logistic:
            raise ValueError(f"multi_class='multinomial' needs loss='log_loss', not {self.loss!r}.")
        if searches and self.penalty is None:
            raise ValueError("alpha='auto' has nothing to search with penalty=None. Set a penalty.")
        criterion = replace(criterion, alpha=1.0) if searches else criterion
        (settings, ignored), defaults = self._settings(criterion.problem()), defaults_of(type(self))
        return Job(
            owner=type(self).__name__,
            criterion=criterion,
            function_of=self._function_of(),
            settings=settings,
            n_jobs=self.n_jobs,
            random_state=self.random_state,
            searches=searches,
            cv=parameters.get("cv"),
            warm_start=bool(parameters.get("warm_start")),
            grow=parameters.get("grow"),
            notices=[
                f"{name}={parameters[name]!r} is ignored with {cause}."
                for name, cause in ignored.items()
                if parameters.get(name) != defaults.get(name)
            ],
        )

    def _input(self, fitted: Fitted, X: Any, offset: Any) -> tuple[Matrix, np.ndarray | None]:
        owner = type(self).__name__
        X = fitted.schema.matrix(X, owner, getattr(self, "grow", None))
        fitted.schema.expect_offset(offset := fitted.offset_or(offset), owner)
        return X, checked_offset(offset, X.shape[0], fitted.model.weights.shape[1])

    def _predict(self, fitted: Fitted, X: Any, finish: Finish, offset: Any = None) -> np.ndarray:
        X, offset = self._input(fitted, X, offset)
        return fitted.model.predict(X, finish, thread_count(self.n_jobs), offset)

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


@parametrized
class SearchingEstimator(Estimator):
    """One that takes alpha="auto"."""

    _: KW_ONLY
    cv: Any = None
    scoring: Any = None

    alpha_search_ = Field("training", "search")


def parameters_of(estimator: Trainable) -> dict[str, Any]:
    return {name: getattr(estimator, name) for name in defaults_of(type(estimator))}


def criterion_of(estimator: Trainable, fitted: Fitted) -> Criterion:
    """Only a model that was set by hand follows the parameters as they are now."""
    return fitted.criterion or estimator._criterion_in(parameters_of(estimator))


def job_of(estimator: Trainable) -> Job:
    """Checks the parameters, unless they are those of the last time: that outlasts a batch."""
    parameters = parameters_of(estimator)
    checked, job = estimator._checked_job
    if job is None or not all(map(operator.is_, checked, parameters.values())):
        job = estimator._new_job(parameters)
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


def note_input(estimator: Trainable, **facts: Any) -> None:
    """Remember fields of the `Schema` that only the reader of its training data knows."""
    fitted = fitted_of(estimator)
    install(estimator, replace(fitted, schema=replace(fitted.schema, **facts)))


def own_name(estimator: object) -> str:
    kind = type(estimator)
    if not kind.__module__.startswith("fastsgd.estimators."):
        raise TypeError(
            f"A model file holds only fastsgd's own estimators, and {kind.__name__} would come "
            "back as another class. Use pickle for a subclass."
        )
    return kind.__name__


def write_estimator(estimator: Trainable, compact: bool) -> Tree:
    stored = storable(parameters := parameters_of(estimator))
    for name in (name for name in stored if stored[name] is not parameters[name]):
        warn(f"A model file cannot hold this {name}, so it is saved as None.")
    return tree_of(own_name(estimator), stored, estimator._require_fitted(), compact)


def read_estimator(kind: type[E], tree: Section) -> E:
    stored, defaults = tree.section("parameters"), defaults_of(kind)
    parameters = at_fit = read_parameters(stored, defaults, kind.__name__)
    if "fitted_parameters" in tree.fields:
        at_fit = read_parameters(tree.section("fitted_parameters"), parameters, kind.__name__)
    try:
        for each in (parameters, at_fit):
            kind._check(each)
            kind._criterion_in(each | {"alpha": at_fit.get("alpha")}).problem()
    except (ValueError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    estimator, criterion = kind(**parameters), kind._criterion_in(at_fit)
    install(estimator, Fitted.read(tree, criterion, kind._function, kind._stochastic))
    return estimator
