"""What every estimator shares. It turns its parameters into a job, and keeps the result."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cache
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Problem
from fastsgd.core.targets import require_weight
from fastsgd.core.threads import thread_count
from fastsgd.docstrings import with_parameters
from fastsgd.estimators import descriptions, old_pickles
from fastsgd.estimators.attributes import Derived, Field
from fastsgd.estimators.descriptions import ARGUMENTS
from fastsgd.estimators.parameters import PARAMETERS, Allowed, check_parameters
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.fitted import OBJECTIVE, Fitted
from fastsgd.fitting.job import Job
from fastsgd.fitting.model_file import (
    VERSION,
    ModelFile,
    read_parameters,
    require_version,
    storable,
    tree_of,
    write_model,
)  # fmt: skip
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.warning import warn
from fastsgd.io._archive import Damaged, Section
from fastsgd.io._fields import Unpickled, picklable
from fastsgd.models.function import PredictionFunction
from fastsgd.models.model import PerRow, losses

E = TypeVar("E", bound="type[Estimator]")
BY_HAND = ("coef_", "intercept_", "classes_", "n_features_in_", "feature_names_in_")


@dataclass_transform(eq_default=False)
def parametrized(kind: E) -> E:
    """Writes an `__init__` that stores the class's fields, and a public class's docstring."""
    dataclass(repr=False, eq=False, match_args=False)(kind)
    if kind.__name__.endswith(("Classifier", "Regressor")) and hasattr(kind, "_function"):
        kind.__fastsgd_describe__()
    return kind


def _defaults_of(kind: Any) -> dict[str, Any]:
    """Of fastsgd's own parameters, to which a subclass may have added others."""
    return {
        field.name: field.default for field in fields(kind) if field.name in descriptions.PARAMETERS
    }


defaults_of: Callable[[type], dict[str, Any]] = cache(_defaults_of)


@parametrized
class Estimator(BaseEstimator):
    """Fitting makes a new `Fitted` and swaps it in, and predicting reads one of them.

    So a failed fit leaves the old model, and other threads see the old model or the new. The
    members named `__fastsgd_*__` are for the functions that train or store any estimator.
    """

    loss: str = ""
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float | str = 0.0001
    fit_intercept: bool = True
    epsilon: float = 0.1
    max_iter: int = 1000
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    _losses: ClassVar[Allowed]
    _function: ClassVar[type[PredictionFunction]]
    _narrower: ClassVar[Mapping[str, Allowed]] = {}  # Where a family allows less than others.
    _stochastic: ClassVar[bool] = False
    __fastsgd_fitted__ = Fitted()

    intercept_ = Field("model", "intercept")
    n_features_in_ = Field("schema", "n_features")
    feature_names_in_ = Field("schema", "names")
    alpha_ = Derived(lambda fitted: fitted.parameters["alpha"], lambda fitted: fitted.parameters)
    n_iter_ = Field("training", "iterations")
    history_ = Field("training", "history", Fitted.history)

    @with_parameters(ARGUMENTS)
    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning."""
        self.__fastsgd_fitted__ = driver.fit(
            self.__fastsgd_job__(), MemoryData(X, y, sample_weight)
        )
        return self

    @with_parameters(ARGUMENTS)
    def objective(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The exact value of what training minimised: weighted mean loss plus penalty.

        With one model for each class, their objectives are added up.
        """
        fitted = self._fitted()
        problem = Problem.of(self._objective(fitted), fitted.labels.outputs)
        loss = self._mean(fitted, losses(problem.loss), X, y, sample_weight)
        return loss + fitted.model.penalty(problem.penalty)

    @with_parameters(ARGUMENTS)
    def save(self, path: ModelFile, *, compact: bool = False) -> None:
        """Write a file for `fastsgd.load`."""
        write_model(path, self.__fastsgd_write__(compact), self.__fastsgd_read__)

    def __fastsgd_job__(self) -> Job:
        parameters, defaults = self._parameters(), defaults_of(type(self))
        owner, earlier = type(self).__name__, self.__fastsgd_fitted__
        last = earlier.training.checked  # Checking takes longer than learning a row.
        if last and all(map(operator.is_, last[0].values(), parameters.values())):
            return Job(owner, parameters, self._function, last[1], earlier, self._holding, last[2])
        self._check(parameters)
        if parameters.get("multi_class") == "multinomial" and not LOSSES[self.loss].logistic:
            raise ValueError(f"multi_class='multinomial' needs loss='log_loss', not {self.loss!r}.")
        searches = isinstance(self.alpha, str)
        if searches and self.penalty is None:
            raise ValueError("alpha='auto' has nothing to search with penalty=None. Set a penalty.")
        settings, ignored = self._settings(
            Problem.of(parameters | {"alpha": 1.0} if searches else parameters)
        )
        notices = [
            f"{name}={parameters[name]!r} is ignored with {cause}."
            for name, cause in ignored.items()
            if parameters.get(name) != defaults.get(name)
        ]
        return Job(owner, parameters, self._function, settings, earlier, self._holding, notices)

    def __fastsgd_write__(self, compact: bool) -> dict[str, Any]:
        stored = storable(parameters := self._parameters())
        for name in (name for name in stored if stored[name] is not parameters[name]):
            warn(f"A model file cannot hold this {name}, so it is saved as None.")
        return tree_of(own_name(self), stored, self._fitted(), compact)

    @classmethod
    def __fastsgd_read__(cls, tree: Section) -> Self:
        parameters = at_fit = read_parameters(
            tree.section("parameters"), defaults_of(cls), cls.__name__
        )
        if "fitted_parameters" in tree.fields:
            at_fit = read_parameters(tree.section("fitted_parameters"), parameters, cls.__name__)
        try:
            for each in (parameters, at_fit):
                cls._check(each)
                Problem.of(each | {"alpha": at_fit["alpha"]})
        except (ValueError, OverflowError) as error:
            raise Damaged(str(error).rstrip(".")) from None
        estimator = cls(**parameters)
        estimator.__fastsgd_fitted__ = Fitted.read(tree, at_fit, cls._function, cls._stochastic)
        return estimator

    @classmethod
    def __fastsgd_describe__(cls) -> None:
        descriptions.describe(cls, cls._allowed(), {} if cls._stochastic else descriptions.EXACT)

    def __getstate__(self) -> dict[str, Any]:
        """What was learnt goes in as the fields of the model file, which pin no class."""
        state = dict(super().__getstate__())
        fitted = state.pop("__fastsgd_fitted__", Fitted())
        if fitted.parameters is None:
            return state | {name: getattr(self, name) for name in BY_HAND if hasattr(self, name)}
        if not fitted.can_predict:
            return state
        tree = {"version": VERSION, "parameters": fitted.parameters, **fitted.write(pickled=True)}
        return state | {"_fastsgd_model": picklable(tree)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = defaults_of(type(self)) | state
        fitted = old_pickles.take_fitted(state, self._function, self._stochastic)
        if tree := state.pop("_fastsgd_model", None):
            require_version(tree["version"])
            parameters = {name: state[name] for name in OBJECTIVE if name in state} | tree[
                "parameters"
            ]
            fitted = Fitted.read(Unpickled(tree, {}), parameters, self._function, self._stochastic)
        by_hand = {name: state.pop(name) for name in BY_HAND if name in state}
        super().__setstate__(state)
        if fitted is not None:
            self.__fastsgd_fitted__ = fitted
        for name, value in by_hand.items():
            setattr(self, name, value)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return self.__fastsgd_fitted__.can_predict

    def _settings(self, problem: Problem) -> tuple[Any, dict[str, str]]:
        """The solver's settings; and the parameters that have no effect, each with the cause."""
        raise NotImplementedError

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in defaults_of(type(self))}

    @classmethod
    @cache
    def _allowed(cls) -> dict[str, Allowed]:
        return {**PARAMETERS, "loss": cls._losses, **cls._narrower}

    @classmethod
    def _check(cls, parameters: Mapping[str, Any]) -> None:
        check_parameters(cls.__name__, parameters, cls._allowed())

    def _holding(self, fitted: Fitted) -> Self:
        twin = object.__new__(type(self))
        twin.__dict__ = self.__dict__ | {"__fastsgd_fitted__": fitted}
        return twin

    def _fitted(self) -> Fitted:
        """The model as it is now, whatever another thread fits next."""
        if not (fitted := self.__fastsgd_fitted__).can_predict:
            check_is_fitted(self)
        return fitted

    def _objective(self, fitted: Fitted) -> Mapping[str, Any]:
        """Only a model that was set by hand follows the parameters as they are now."""
        return fitted.parameters or self._parameters()

    def _predict(self, fitted: Fitted, X: Any, finish: Any) -> Any:
        X = fitted.schema.matrix(X, type(self).__name__, getattr(self, "grow", None))
        return fitted.model.predict(X, finish, thread_count(self.n_jobs))

    def _mean(
        self, fitted: Fitted, per_row: PerRow, X: Any, y: Any, weights: Any, scoring: bool = False
    ) -> float:
        owner, model = type(self).__name__, fitted.model
        reader = Reader(
            owner, self._objective(fitted), fitted.schema, fitted.labels, model.function
        )
        X = fitted.schema.matrix(X, owner, getattr(self, "grow", None))
        targets = reader.targets(y, weights, X.shape[0], scoring)
        require_weight(targets.total_weight())
        return model.mean(per_row, X, targets, thread_count(self.n_jobs))


def own_name(estimator: object) -> str:
    kind = type(estimator)
    if not kind.__module__.startswith("fastsgd.estimators."):
        raise TypeError(
            f"A model file holds only fastsgd's own estimators, and {kind.__name__} would come "
            "back as another class. Use pickle for a subclass."
        )
    return kind.__name__


def note_base(estimator: Estimator, zero_based: bool | None) -> None:
    """Remember how the svmlight text that it was trained on counts columns."""
    fitted = estimator.__fastsgd_fitted__
    schema = replace(fitted.schema, zero_based=zero_based)
    estimator.__fastsgd_fitted__ = replace(fitted, schema=schema)


@parametrized
class SearchingEstimator(Estimator):
    """One that takes alpha="auto"."""

    _: KW_ONLY
    cv: Any = None
    scoring: Any = None

    alpha_search_ = Field("training", "search")
