"""From the arguments of `train` to the estimator that it fits."""

import os
import warnings
from argparse import Namespace
from typing import Any

from sklearn.base import is_classifier

import fastsgd
from fastsgd.cli.arguments import LINEAR_MODELS, TASK_MODELS, TREE_MODEL, given_options, literal
from fastsgd.encoders.table.encoder import missing_of
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.base import SearchingEstimator, job_of
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.label_tree import LabelTreeClassifier
from fastsgd.estimators.named import MODELS
from fastsgd.estimators.saving import load, steps_of
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.fitting.model_file import open_model
from fastsgd.fitting.recipes import require_linear
from fastsgd.fitting.schema import OffsetSource
from fastsgd.io._table import folded

_PREFIXES = {"polynomial": "Polynomial", "fm": "FM"}
_ROLE_OF = {role: role for role in ("categorical", "numeric", "text", "date")} | {
    "ignore": "ignored"
}
_SUFFIXES = {"classify": "Classifier", "regress": "Regressor"}


def build_estimator(arguments: Namespace) -> Any:
    """Its parameters are checked, so that a mistake does not wait for the data to load."""
    given = _given(arguments, solver=arguments.solver, max_iter=arguments.epochs)
    if given.get("alpha") == "auto" and (arguments.online or arguments.scheduler):
        option = "--online" if arguments.online else "--scheduler"
        raise ValueError(f"{option} cannot search for alpha. Give a number.")
    estimator = _named(arguments.model, arguments.task, by_sgd="solver" not in given)
    if arguments.model == TREE_MODEL and arguments.prune is not None:
        given = {"prune": arguments.prune} | given
    counts_epochs = isinstance(estimator, StochasticEstimator) and arguments.epochs is not None
    if counts_epochs and given.get("early_stopping") in (None, False, "auto"):
        given.setdefault("tol", None)
        if estimator.early_stopping == "auto" and given["tol"] is not None:
            given["early_stopping"] = False
    _with_parameters(estimator, given, arguments)
    for option in given_options(arguments, ("offset", "exposure")):
        require_linear(estimator, option)
    if arguments.exposure is not None and not job_of(estimator).criterion.loss_for().power:
        raise ValueError(
            f"--exposure needs a loss with a log link, such as --loss poisson, not "
            f"{estimator.loss}. To add a column to the score as it stands, pass --offset."
        )
    if arguments.group is not None and not isinstance(estimator, SearchingEstimator):
        raise ValueError(f"--model {arguments.model} holds out no rows, so it takes no --group.")
    return estimator


def tunes_itself(estimator: Any, arguments: Namespace) -> bool:
    """Without a penalty there is no alpha to choose, and crosses would only overfit."""
    if not arguments.tunes or estimator.penalty is None:
        return False
    if arguments.resume and os.path.exists(arguments.checkpoint):
        with open_model(arguments.checkpoint) as tree:
            return tree.integer("version") > 2  # An earlier run tuned nothing.
    return True


def load_initial(arguments: Namespace) -> Any:
    """The estimator or Pipeline of --init, with any parameters that the options change."""
    model = load(arguments.init)
    encoder, estimator = steps_of(model)
    owner = f"{arguments.init} holds a {type(estimator).__name__}"
    if not isinstance(estimator, StochasticEstimator):
        raise ValueError(f"{owner}, and only SGD, polynomial and FM models can go on training.")
    if (given := _given(arguments)).get("alpha") == "auto" and estimator.alpha != "auto":
        raise ValueError("--init cannot search for alpha. Give a number, or train anew.")
    _with_parameters(estimator, given, arguments)
    for option in _at_odds(encoder, estimator, arguments):
        raise ValueError(
            f"{owner} that was trained with another {option}, which --init cannot change. Leave "
            "it out, or train anew."
        )
    return model


def _at_odds(encoder: Any, estimator: Any, arguments: Namespace) -> list[str]:
    """The options of the first training may be given again, but not others."""
    fitted, task = fitted_of(estimator), _task_of(estimator)
    settled = {
        "task": task,
        "n_features": fitted.schema.n_features,
        "dtype": fitted.model.weights.dtype.name,
        "multilabel": bool(fitted.labels.multilabel_dtype),
        "ngrams": getattr(encoder, "ngram_range", (0, 0))[1],
        "buckets": getattr(encoder, "n_buckets", None),
        "missing": list(missing_of(encoder) or ()),
    }
    odd = [name for name in settled if getattr(arguments, name) not in (None, settled[name])]
    crosses = {frozenset(map(folded, pair)) for pair in getattr(encoder, "crosses_", ())}
    if arguments.cross and crosses != {frozenset(map(folded, pair)) for pair in arguments.cross}:
        odd.append("cross")
    odd += ["no_crosses"] * bool(crosses)
    offset = fitted.schema.offset or OffsetSource()
    for option in ("offset", "exposure"):
        name, own = getattr(arguments, option), (offset.column, offset.exposure)
        if name is not None and (folded(own[0] or ""), own[1]) != (
            folded(name),
            option != "offset",
        ):
            odd.append(option)
    if arguments.model is not None:
        named = _named(arguments.model, task, by_sgd=True)
        kept = {"loss", "penalty"} - _given(arguments).keys()
        if type(named) is not type(estimator) or any(
            getattr(named, name) != getattr(estimator, name) for name in kept
        ):
            odd.append("model")
    roles = {folded(name): role for name, role in getattr(encoder, "roles_", {}).items()}
    for option, role in _ROLE_OF.items():
        names = [each[0] if option == "date" else each for each in getattr(arguments, option) or ()]
        # A column that the encoder never met is ignored anyway. A vectorizer reads any --text.
        if any(roles.get(folded(name), "ignored") != role for name in names):
            odd += [option] if roles or option != "text" else []
    return given_options(arguments, odd)


def _given(arguments: Namespace, **more: Any) -> dict[str, Any]:
    options = more | {
        "loss": arguments.loss,
        "alpha": arguments.alpha,
        "scoring": arguments.scoring,
        "random_state": arguments.seed,
        "n_jobs": arguments.jobs,
    }
    given = {name: value for name, value in options.items() if value is not None}
    if arguments.penalty is not None:
        given["penalty"] = literal(arguments.penalty)
    return given | dict(arguments.set)


def _with_parameters(estimator: Any, given: dict[str, Any], arguments: Namespace) -> Any:
    known = estimator.get_params()
    for name in given.keys() - known.keys():
        exact = isinstance(estimator, LinearEstimator) and name in ("bounds", "l1_radius")
        mend = "It needs --solver" if exact else f"It has {', '.join(known)}"
        raise ValueError(f"{type(estimator).__name__} has no parameter {name!r}. {mend}.")
    if arguments.prune is not None and "prune" not in known:
        require_linear(estimator, "--prune")
    if arguments.online and "grow" in known:
        given = {"grow": True} | given
    job_of(estimator.set_params(**given))
    steps_by_alpha = getattr(estimator, "learning_rate", None) == "optimal"
    if "alpha" in given and estimator.penalty is None and not steps_by_alpha:
        warnings.warn(
            "alpha is ignored, as this model has no penalty. Add --penalty.", stacklevel=1
        )
    return estimator


def _task_of(estimator: Any) -> str:
    return "classify" if is_classifier(estimator) else "regress"


def _named(name: str, task: str | None, by_sgd: bool) -> Any:
    if name in TASK_MODELS:
        return getattr(fastsgd, _PREFIXES[name] + _SUFFIXES[str(task)])()
    estimator_type, settings = (LabelTreeClassifier, {}) if name == TREE_MODEL else MODELS[name]
    own_task = _task_of(estimator_type())
    if task not in (None, own_task):
        raise ValueError(f"--model {name} can only {own_task}. Choose another for --task {task}.")
    if by_sgd and name in LINEAR_MODELS:
        estimator_type = getattr(fastsgd, "SGD" + _SUFFIXES[own_task])
    return estimator_type(**settings)
