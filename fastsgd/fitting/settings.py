"""From a recipe to a job: the solver's settings, and what must hold between the parameters."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Problem
from fastsgd.core.regularization import Bounds
from fastsgd.fitting import recipes
from fastsgd.fitting.job import Job, Settings
from fastsgd.fitting.recipes import Recipe, check, criterion_in, defaults_of, parameters_of
from fastsgd.models.expansion import Expansion
from fastsgd.models.factorized import Factorized
from fastsgd.models.function import PredictionFunction
from fastsgd.models.label_tree import LabelTree
from fastsgd.models.linear import Linear
from fastsgd.models.polynomial import Polynomial
from fastsgd.solvers.exact.choice import check_solver
from fastsgd.solvers.exact.objective import ExactSettings
from fastsgd.solvers.kernel.fit import KernelSettings
from fastsgd.solvers.sgd.rules import READERS, check_rule
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule
from fastsgd.solvers.tree.fit import TreeSettings

Ignored = dict[str, str]  # The parameters that have no effect, each with the cause.


def new_job(recipe: Recipe) -> Job:
    """Without its `scoring`, which only an estimator can supply."""
    kind, parameters = type(recipe), parameters_of(recipe)
    check(kind, parameters)
    criterion, searches = criterion_in(kind, parameters), isinstance(parameters.get("alpha"), str)
    if criterion.multi_class == "multinomial" and not LOSSES[criterion.loss].logistic:
        raise ValueError(
            f"multi_class='multinomial' needs loss='log_loss', not {criterion.loss!r}."
        )
    if searches and criterion.penalty is None:
        raise ValueError("alpha='auto' has nothing to search with penalty=None. Set a penalty.")
    criterion = replace(criterion, alpha=1.0) if searches else criterion
    (settings, ignored), defaults = _settings(recipe, criterion.problem()), defaults_of(kind)
    return Job(
        owner=kind.__name__,
        criterion=criterion,
        function_of=_function_of(recipe),
        settings=settings,
        n_jobs=parameters["n_jobs"],
        random_state=parameters["random_state"],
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


def _function_of(recipe: Recipe) -> Callable[[int], PredictionFunction]:
    """From a number of columns to the prediction function."""
    if isinstance(recipe, recipes.Monomials):
        return partial(
            Polynomial.of,
            degree=int(recipe.degree),
            interaction_only=bool(recipe.interaction_only),
            n_buckets=recipe.n_buckets,
        )
    if isinstance(recipe, recipes.Factors):
        return partial(
            Factorized,
            degree=int(recipe.degree),
            n_factors=int(recipe.n_factors),
            interaction_only=bool(recipe.interaction_only),
        )
    if isinstance(recipe, recipes.Kernels):
        degree, coef0 = int(recipe.degree), float(recipe.coef0)
        return partial(
            Expansion.of, kernel=recipe.kernel, gamma=recipe.gamma, degree=degree, coef0=coef0
        )
    return LabelTree.unfitted if isinstance(recipe, recipes.LabelTreeClassifier) else Linear


def _settings(recipe: Recipe, problem: Problem) -> tuple[Settings, Ignored]:
    if isinstance(recipe, recipes.SGD):
        return _with_step_rule(recipe, problem)
    if isinstance(recipe, recipes.Stochastic):
        return _by_epochs(recipe)
    if isinstance(recipe, recipes.Exact):
        return _exact(recipe, problem), {}
    if isinstance(recipe, recipes.Kernels):
        return _of_kernels(recipe, problem), {}
    assert isinstance(recipe, recipes.LabelTreeClassifier)
    numbers = float(recipe.C), int(recipe.n_trees), float(recipe.prune)
    return TreeSettings(*numbers, recipe.verbose), {}


def _by_epochs(recipe: recipes.Stochastic) -> tuple[SGDSettings, Ignored]:
    optional = isinstance(recipe.early_stopping, str)
    stops_early = recipe.tol is not None if optional else recipe.early_stopping
    settings = SGDSettings(
        rule=StepRule(half_life=recipe.half_life and float(recipe.half_life)),
        max_epochs=int(recipe.max_iter),
        sampling=recipe.sampling if recipe.shuffle else None,
        stopping="validation" if stops_early else "objective",
        optional_stopping=optional,
        tol=recipe.tol,
        patience=recipe.n_iter_no_change,
        validation_fraction=recipe.validation_fraction,
        verbose=recipe.verbose,
    )
    return settings, {} if recipe.shuffle else {"sampling": "shuffle=False"}


def _with_step_rule(recipe: recipes.SGD, problem: Problem) -> tuple[SGDSettings, Ignored]:
    (settings, ignored), name = _by_epochs(recipe), recipe.learning_rate
    alpha = 1.0 if isinstance(recipe.alpha, str) else float(recipe.alpha)
    numbers = float(recipe.eta0), float(recipe.power_t), alpha, int(recipe.average)
    check_rule(rule := StepRule(name, *numbers, settings.rule.half_life), problem)
    ignored |= {key: f"learning_rate={name!r}" for key in READERS if name not in READERS[key]}
    if not recipe.eta0:  # Older scikit-learn's default, which says that none was chosen.
        del ignored["eta0"]
    # Averaging, the stored order and the perceptron all ask for steps of SGD as such.
    fixed = rule.average or not recipe.shuffle or problem.loss.least_at_zero
    settings = replace(settings, rule=rule, planned=name == "auto" and not fixed)
    if recipe.early_stopping:
        return settings, ignored | {"stopping": "early_stopping=True"}
    return replace(settings, stopping=recipe.stopping), ignored


def _exact(recipe: recipes.Exact, problem: Problem) -> ExactSettings:
    radius = None if recipe.l1_radius is None else float(recipe.l1_radius)
    limits = _checked_bounds(recipe.bounds), radius
    settings = ExactSettings(
        recipe.solver, float(recipe.tol), int(recipe.max_iter), 0, recipe.verbose, *limits
    )
    check_solver(settings, problem)
    return settings


def _of_kernels(recipe: recipes.Kernels, problem: Problem) -> KernelSettings:
    if problem.loss.least_at_zero:
        raise ValueError(f"The optimum of loss={recipe.loss!r} is all zeros. Use loss='hinge'.")
    if not (problem.loss.smooth or problem.penalty.l2):
        raise ValueError(
            f"loss={recipe.loss!r} is not smooth, so it needs penalty='l2' with alpha above 0."
        )
    return KernelSettings(
        tol=float(recipe.tol),
        max_iter=int(recipe.max_iter),
        verbose=recipe.verbose,
        n_components=recipe.n_components and int(recipe.n_components),
        cache_bytes=float(recipe.cache_size) * 2**20,
    )


def _checked_bounds(bounds: Any) -> Bounds | None:
    if bounds is None:
        return None
    try:
        low, high = np.broadcast_arrays(
            *(
                np.array(end if side is None else side, np.float64, ndmin=1)
                for side, end in zip(bounds, (-np.inf, np.inf), strict=True)
            )
        )
    except (TypeError, ValueError):
        low = high = np.empty((0, 0))
    if low.ndim != 1:
        raise ValueError(
            "Each side of bounds must be None, a number, or one number for each column. "
            f"Got {bounds!r}."
        )
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise ValueError(f"bounds needs low <= high, with a finite number between. Got {bounds!r}.")
    if np.isinf(low).all() and np.isinf(high).all():
        return None
    return low[:, None].copy(), high[:, None].copy()
