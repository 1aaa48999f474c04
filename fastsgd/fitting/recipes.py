"""Each estimator's parameters and their defaults, without scikit-learn.

A recipe says how to fit. The estimator of the same name inherits from it, a model file stores it,
and the command fills it in from its options. The estimators' docstrings describe the parameters.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, fields
from functools import cache
from importlib import import_module
from typing import Any, ClassVar, TypeVar, dataclass_transform

import numpy as np

from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import CRITERION, ClassWeight, Criterion
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.model_file import read_parameters, storable, tree_of
from fastsgd.fitting.parameters import (
    BOOLEAN,
    NOT_NEGATIVE,
    PARAMETERS,
    POSITIVE,
    Allowed,
    check_parameters,
    integer,
    one_of,
)
from fastsgd.fitting.warning import warn
from fastsgd.io._archive import Damaged, Section, Tree
from fastsgd.models.function import MOST_DEGREE, PredictionFunction

R = TypeVar("R", bound="Recipe")
RECIPES: dict[str, type["Recipe"]] = {}  # By the estimator's name.


@dataclass_transform(eq_default=False)
def _shared(kind: type[R]) -> type[R]:
    """Fields that several recipes have."""
    return dataclass(init=False, repr=False, eq=False, match_args=False)(kind)


@dataclass_transform(eq_default=False)
def _whole(kind: type[R]) -> type[R]:
    """The recipe of an estimator."""
    RECIPES[kind.__name__] = kind
    kind.__doc__ = f"The parameters of fastsgd.{kind.__name__}."  # Or `dataclass` works one out.
    return _shared(kind)


def parametrized(estimator: type[R]) -> type[R]:
    """Gives an estimator the `__init__` in which scikit-learn looks for its parameters.

    The recipes do without, since writing one for each would delay a process that only predicts.
    """
    return dataclass(repr=False, eq=False, match_args=False)(estimator)


@_shared
class Recipe:
    """Its values are the user's own, and unchecked until a job is made of them."""

    _losses: ClassVar[Allowed]
    _regresses: ClassVar[bool] = False
    _function: ClassVar[str]  # The prediction function's module in `models`, and its class.
    _narrower: ClassVar[Mapping[str, Allowed]] = {}  # Where a family allows other values.

    def __init__(self, **parameters: object) -> None:
        for name, value in parameters.items():
            if name not in defaults_of(type(self)):
                raise TypeError(f"{type(self).__name__} has no parameter {name!r}.")
            setattr(self, name, value)


@_shared
class Penalized(Recipe):
    """A mean loss plus a penalty is minimised."""

    loss: str = ""
    _: KW_ONLY
    penalty: str | None = "l2"
    alpha: float | str = 0.0001
    fit_intercept: bool = True
    epsilon: float = 0.1
    max_iter: int = 1000
    n_jobs: int | None = None
    random_state: "int | np.random.RandomState | None" = None
    verbose: int = 0


@_shared
class Classifying(Penalized):
    """The targets are classes, or sets of labels."""

    _: KW_ONLY
    class_weight: ClassWeight = None
    multi_class: str = "ovr"

    _losses = one_of(name for name in LOSSES if LOSSES[name].classifies)


@_shared
class Regressing(Penalized):
    """The targets are amounts."""

    loss: str = "squared_error"
    _: KW_ONLY
    quantile: float = 0.5
    power: float = 1.5

    _losses = one_of(name for name in LOSSES if LOSSES[name].regresses)
    _regresses = True


@_shared
class Searching(Penalized):
    """It takes alpha="auto"."""

    _: KW_ONLY
    cv: object = None
    scoring: str | Callable[..., float] | None = None


@_shared
class OneWeightAColumn(Searching):
    """The prediction function is linear."""

    _: KW_ONLY
    l1_ratio: float | None = 0.15
    warm_start: bool = False

    _function = "linear.Linear"


@_shared
class Stochastic(Searching):
    """It trains by epochs of stochastic steps, and so can stream and go on training."""

    _: KW_ONLY
    l1_ratio: float | None = 0.15
    tol: float | None = 1e-3
    n_iter_no_change: int = 5
    early_stopping: bool | str = False
    validation_fraction: float = 0.1
    shuffle: bool = True
    sampling: str = "permutation"
    half_life: float | None = None


@_shared
class SGD(Stochastic, OneWeightAColumn):
    """A linear model with a choice of step rules."""

    _: KW_ONLY
    learning_rate: str = "auto"
    eta0: float = 0.01
    power_t: float = 0.5
    average: bool | int = False
    stopping: str = "objective"
    grow: bool = False


@_shared
class Exact(OneWeightAColumn):
    """A linear model that is solved to a stated tolerance."""

    _: KW_ONLY
    solver: str = "auto"
    tol: float = 1e-4
    bounds: Any = None
    l1_radius: float | None = None

    _narrower = {"tol": POSITIVE}  # noqa: RUF012


@_shared
class Monomials(Stochastic):
    """A polynomial with a weight for each monomial."""

    _: KW_ONLY
    degree: int = 2
    interaction_only: bool = False
    n_buckets: int | str | None = "auto"

    _function = "polynomial.Polynomial"


@_shared
class Factors(Stochastic):
    """A factorization machine."""

    _: KW_ONLY
    alpha: float | str = 2e-5
    early_stopping: bool | str = "auto"
    degree: int = 2
    n_factors: int = 16
    interaction_only: bool = True

    _function = "factorized.Factorized"
    _narrower = {  # noqa: RUF012
        "degree": integer(2, MOST_DEGREE),
        "early_stopping": Allowed(
            "'auto', True or False",
            lambda value: BOOLEAN.accepts(value) or one_of(["auto"]).accepts(value),
        ),
    }


@_shared
class Kernels(Penalized):
    """A weighted sum of kernels."""

    _: KW_ONLY
    kernel: str = "rbf"
    gamma: str | float = "scale"
    degree: int = 3
    coef0: float = 1.0
    n_components: int | None = None
    cache_size: float = 256
    tol: float = 1e-4

    _function = "expansion.Expansion"
    _narrower = {  # noqa: RUF012
        "alpha": NOT_NEGATIVE,
        "penalty": one_of(["l2", None]),
        "tol": POSITIVE,
    }


@_whole
class SGDClassifier(Classifying, SGD):
    loss: str = "hinge"


@_whole
class SGDRegressor(Regressing, SGD):
    _: KW_ONLY
    power_t: float = 0.25


@_whole
class LinearClassifier(Classifying, Exact):
    loss: str = "log_loss"


@_whole
class LinearRegressor(Regressing, Exact):
    pass


@_whole
class PolynomialClassifier(Classifying, Monomials):
    loss: str = "log_loss"


@_whole
class PolynomialRegressor(Regressing, Monomials):
    pass


# A dataclass takes each field from its first base, so an FM has to name its own alpha again.
@_whole
class FMClassifier(Classifying, Factors):
    loss: str = "log_loss"
    _: KW_ONLY
    alpha: float | str = Factors.alpha


@_whole
class FMRegressor(Regressing, Factors):
    _: KW_ONLY
    alpha: float | str = Factors.alpha


@_whole
class KernelClassifier(Classifying, Kernels):
    loss: str = "hinge"


@_whole
class KernelRegressor(Regressing, Kernels):
    pass


@_whole
class LabelTreeClassifier(Recipe):
    _: KW_ONLY
    loss: str = "squared_hinge"
    C: float = 1.0
    n_trees: int = 1
    beam: int = 10
    prune: float = 0.1
    threshold: float = 0.15
    n_jobs: int | None = None
    random_state: "int | np.random.RandomState | None" = None
    verbose: int = 0

    _losses = one_of(["squared_hinge", "log_loss"])
    _function = "label_tree.LabelTree"


def _defaults_of(kind: type[Recipe]) -> dict[str, Any]:
    """Of fastsgd's own parameters, to which a subclass may have added others."""
    return {each.name: each.default for each in fields(kind) if each.name in ("loss", *PARAMETERS)}


defaults_of: Callable[[type], dict[str, Any]] = cache(_defaults_of)


def parameters_of(recipe: Recipe) -> dict[str, Any]:
    return {name: getattr(recipe, name) for name in defaults_of(type(recipe))}


def regresses(recipe: Recipe) -> bool:
    return recipe._regresses


def allows_loss(recipe: Recipe, name: object) -> bool:
    return recipe._losses.accepts(name)


def check(kind: type[Recipe], parameters: Mapping[str, object]) -> None:
    """Each value by itself. What must hold between them is checked as the job is made."""
    check_parameters(kind.__name__, parameters, _allowed_in(kind))  # type: ignore[arg-type]


@cache
def _allowed_in(kind: type[Recipe]) -> Mapping[str, Allowed]:
    return {**PARAMETERS, "loss": kind._losses, **kind._narrower}


def criterion_in(kind: type[Recipe], parameters: Mapping[str, Any]) -> Criterion:
    named = {name: parameters[name] for name in CRITERION & defaults_of(kind).keys()}
    return Criterion(regression=kind._regresses, **named)


def criterion_of(recipe: Recipe, fitted: Fitted) -> Criterion:
    """Only a model that was set by hand follows the parameters as they are now."""
    return fitted.criterion or criterion_in(type(recipe), parameters_of(recipe))


def function_type(kind: type[Recipe]) -> type[PredictionFunction]:
    """Only its own module is imported, so that a process that predicts starts at once."""
    module, name = kind._function.split(".")
    return getattr(import_module(f"fastsgd.models.{module}"), name)


def require_linear(recipe: object, feature: str) -> None:
    if not isinstance(recipe, OneWeightAColumn):
        raise ValueError(
            f"{feature} needs an SGD or Linear estimator, not {type(recipe).__name__}."
        )


def own_name(recipe: object) -> str:
    kind = type(recipe)
    if not kind.__module__.startswith((__name__, "fastsgd.estimators.")):
        raise TypeError(
            f"A model file holds only fastsgd's own estimators, and {kind.__name__} would come "
            "back as another class. Use pickle for a subclass."
        )
    return kind.__name__


def write_recipe(recipe: Recipe, fitted: Fitted, compact: bool) -> Tree:
    """The fields of a model file, but for any encoder's."""
    stored = storable(parameters := parameters_of(recipe))
    for name in (name for name in stored if stored[name] is not parameters[name]):
        warn(f"A model file cannot hold this {name}, so it is saved as None.")
    return tree_of(own_name(recipe), stored, fitted, compact)


def read_recipe(kind: type[R], tree: Section, with_training: bool = True) -> tuple[R, Fitted]:
    stored, defaults = tree.section("parameters"), defaults_of(kind)
    parameters = at_fit = read_parameters(stored, defaults, kind.__name__)
    if "fitted_parameters" in tree.fields:
        at_fit = read_parameters(tree.section("fitted_parameters"), parameters, kind.__name__)
    try:
        for each in (parameters, at_fit):
            # Only scikit-learn knows the names of scorers, and only a later fit needs one.
            check(kind, each | {"scoring": None} if isinstance(each.get("scoring"), str) else each)
            criterion_in(kind, each | {"alpha": at_fit.get("alpha")}).problem()
    except (ValueError, OverflowError) as error:
        raise Damaged(str(error).rstrip(".")) from None
    return kind(**parameters), read_fitted(kind, tree, at_fit, with_training)


def read_fitted(
    kind: type[Recipe], tree: Section, parameters: Mapping[str, Any], with_training: bool = True
) -> Fitted:
    """`parameters` are those of the fit."""
    criterion, stochastic = criterion_in(kind, parameters), issubclass(kind, Stochastic)
    return Fitted.read(tree, criterion, function_type(kind), stochastic, with_training)
