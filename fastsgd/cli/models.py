"""From the arguments of `train` to an unfitted estimator."""

import warnings
from argparse import Namespace
from typing import Any

from sklearn.base import is_classifier

import fastsgd
from fastsgd.cli.arguments import LINEAR_MODELS, TASK_MODELS, literal
from fastsgd.estimators.named import MODELS
from fastsgd.estimators.stochastic import StochasticEstimator

_PREFIXES = {"polynomial": "Polynomial", "fm": "FM"}
_SUFFIXES = {"classify": "Classifier", "regress": "Regressor"}


def build_estimator(arguments: Namespace) -> Any:
    """Its parameters are checked, so that a mistake does not wait for the data to load."""
    options = {
        "solver": arguments.solver,
        "loss": arguments.loss,
        "alpha": arguments.alpha,
        "max_iter": arguments.epochs,
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if arguments.penalty is not None:
        given["penalty"] = literal(arguments.penalty)
    given |= dict(arguments.set)

    estimator = _named(arguments.model, arguments.task, by_sgd="solver" not in given)
    known = estimator.get_params()
    for name in given.keys() - known.keys():
        exact = arguments.model in LINEAR_MODELS and name in ("bounds", "l1_radius")
        mend = "It needs --solver" if exact else f"It has {', '.join(known)}"
        raise ValueError(f"{type(estimator).__name__} has no parameter {name!r}. {mend}.")
    counts_epochs = isinstance(estimator, StochasticEstimator) and arguments.epochs is not None
    if counts_epochs and not given.get("early_stopping"):
        given.setdefault("tol", None)
    estimator.set_params(**given).__fastsgd_job__()
    steps_by_alpha = given.get("learning_rate") == "optimal"
    if "alpha" in given and estimator.penalty is None and not steps_by_alpha:
        warnings.warn(
            "alpha is ignored, as this model has no penalty. Add --penalty.", stacklevel=1
        )
    return estimator


def _named(name: str, task: str | None, by_sgd: bool) -> Any:
    if name in TASK_MODELS:
        return getattr(fastsgd, _PREFIXES[name] + _SUFFIXES[str(task)])()
    estimator_type, settings = MODELS[name]
    own_task = "classify" if is_classifier(estimator_type()) else "regress"
    if task not in (None, own_task):
        raise ValueError(f"--model {name} can only {own_task}. Choose another for --task {task}.")
    if by_sgd and name in LINEAR_MODELS:
        estimator_type = getattr(fastsgd, "SGD" + _SUFFIXES[own_task])
    return estimator_type(**settings)
