"""From the arguments of `train` to the recipe that it follows, and its job."""

import os
import warnings
from argparse import Namespace
from dataclasses import replace

from fastsgd.cli.arguments import TASK_MODELS, TREE_MODEL, given_options, literal
from fastsgd.encoders.saved import SavedTable
from fastsgd.fitting import recipes
from fastsgd.fitting.job import Job, Scoring
from fastsgd.fitting.model_file import open_model
from fastsgd.fitting.recipes import RECIPES, Recipe, parameters_of, require_linear
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.schema import OffsetSource
from fastsgd.fitting.settings import new_job
from fastsgd.fitting.textbook import MODELS
from fastsgd.io._table import folded

_PREFIXES = {"polynomial": "Polynomial", "fm": "FM"}
_ROLE_OF = {role: role for role in ("categorical", "numeric", "text", "date")} | {
    "ignore": "ignored"
}
_SUFFIXES = {"classify": "Classifier", "regress": "Regressor"}


def new_recipe(arguments: Namespace) -> Recipe:
    """Its parameters are checked, so that a mistake does not wait for the data to load."""
    given = _given(arguments, solver=arguments.solver, max_iter=arguments.epochs)
    if given.get("alpha") == "auto" and (arguments.online or arguments.scheduler):
        option = "--online" if arguments.online else "--scheduler"
        raise ValueError(f"{option} cannot search for alpha. Give a number.")
    recipe = _named(arguments.model, arguments.task, by_sgd="solver" not in given)
    if arguments.model == TREE_MODEL and arguments.prune is not None:
        given = {"prune": arguments.prune} | given
    counts_epochs = arguments.epochs is not None and given.get("early_stopping") in (
        None,
        False,
        "auto",
    )
    if counts_epochs and isinstance(recipe, recipes.Stochastic):
        given.setdefault("tol", None)
        if recipe.early_stopping == "auto" and given["tol"] is not None:
            given["early_stopping"] = False
    recipe = _with_parameters(recipe, given, arguments)
    for option in given_options(arguments, ("offset", "exposure")):
        require_linear(recipe, option)
    if arguments.exposure is not None and not (loss := new_job(recipe).criterion.loss_for()).power:
        raise ValueError(
            f"--exposure needs a loss with a log link, such as --loss poisson, not "
            f"{loss.name}. To add a column to the score as it stands, pass --offset."
        )
    if arguments.multilabel and recipes.regresses(recipe):
        raise ValueError(f"--multilabel needs a classifier, not --model {arguments.model}.")
    if arguments.group is not None and not isinstance(recipe, recipes.Searching):
        raise ValueError(f"--model {arguments.model} holds out no rows, so it takes no --group.")
    return recipe


def job_for(recipe: Recipe, arguments: Namespace, watched: bool) -> tuple[Recipe, Job]:
    """If the command tunes itself, the recipe comes back with alpha="auto"."""
    fallback, scoring = None, None
    if isinstance(recipe, recipes.Searching):
        if _tunes_itself(recipe, arguments):
            recipe, fallback = replace(recipe, alpha="auto"), float(recipe.alpha)
        if recipe.scoring is not None:
            from fastsgd.estimators.saving import model_of  # A scorer needs scikit-learn.

            scoring = Scoring(recipe.scoring, lambda fitted: model_of(Saved(recipe, fitted)))
    job = replace(new_job(recipe), fallback_alpha=fallback, scoring=scoring)
    settings = replace(job.settings, verbose=job.settings.verbose or int(watched))
    return recipe, replace(job, settings=settings)


def _tunes_itself(recipe: recipes.Searching, arguments: Namespace) -> bool:
    """Without a penalty there is no alpha to choose, and crosses would only overfit."""
    if not arguments.tunes or recipe.penalty is None:
        return False
    if arguments.resume and os.path.exists(arguments.checkpoint):
        with open_model(arguments.checkpoint) as tree:
            return tree.integer("version") > 2  # An earlier run tuned nothing.
    return True


def load_initial(arguments: Namespace) -> Saved:
    """The model of --init, with any parameters that the options change."""
    saved = Saved.load(arguments.init)
    owner, given = f"{arguments.init} holds a {saved.kind}", _given(arguments)
    if not isinstance(recipe := saved.recipe, recipes.Stochastic):
        raise ValueError(f"{owner}, and only SGD, polynomial and FM models can go on training.")
    if given.get("alpha") == "auto" and recipe.alpha != "auto":
        raise ValueError("--init cannot search for alpha. Give a number, or train anew.")
    if recipe.alpha == "auto" and given.get("penalty", recipe.penalty) is None:
        # "auto" needs a penalty, and may have been the command's own choice.
        recipe = replace(recipe, alpha=recipes.criterion_of(recipe, saved.fitted).alpha)
    saved = saved._replace(recipe=_with_parameters(recipe, given, arguments))
    for option in given_options(
        arguments, _odd_model(saved, arguments) + _odd_encoder(saved, arguments)
    ):
        raise ValueError(
            f"{owner} that was trained with another {option}, which --init cannot change. Leave "
            "it out, or train anew."
        )
    return saved


def _odd_model(saved: Saved, arguments: Namespace) -> list[str]:
    """The options of the first training may be given again, but not others."""
    fitted, task = saved.fitted, _task_of(saved.recipe)
    offset = fitted.schema.offset or OffsetSource()
    odd = _differing(
        arguments,
        task=task,
        n_features=fitted.schema.n_features,
        dtype=fitted.model.weights.dtype.name,
        multilabel=bool(fitted.labels.multilabel_dtype),
    )
    own = folded(offset.column or ""), "exposure" if offset.exposure else "offset"
    for option in ("offset", "exposure"):
        if (name := getattr(arguments, option)) is not None and (folded(name), option) != own:
            odd.append(option)
    if arguments.model is not None:
        named = _named(arguments.model, task, by_sgd=True)
        kept = {"loss", "penalty"} - _given(arguments).keys()
        if type(named) is not type(saved.recipe) or any(
            getattr(named, name) != getattr(saved.recipe, name) for name in kept
        ):
            odd.append("model")
    return odd


def _odd_encoder(saved: Saved, arguments: Namespace) -> list[str]:
    if not isinstance(encoder := saved.encoder, SavedTable):  # A vectorizer reads any --text.
        ngrams = encoder.encoding.analyzer.ngram_range[1] if encoder else 0
        others = ["buckets", "missing", "cross", "categorical", "numeric", "date"]
        return _differing(arguments, ngrams=ngrams) + others
    settings, encoding = encoder
    odd = _differing(
        arguments,
        ngrams=settings.ngram_range[1],
        buckets=settings.n_buckets,
        missing=list(settings.gaps or ()),
    )
    crosses = {frozenset(map(folded, pair)) for pair in encoding.pairs}
    if arguments.cross and crosses != {frozenset(map(folded, pair)) for pair in arguments.cross}:
        odd.append("cross")
    odd += ["no_crosses"] * bool(crosses)
    roles = {folded(name): role for name, role in encoding.roles.items()}
    for option, role in _ROLE_OF.items():
        names = [each[0] if option == "date" else each for each in getattr(arguments, option) or ()]
        # A column that the encoder never met is ignored anyway.
        if any(roles.get(folded(name), "ignored") != role for name in names):
            odd.append(option)
    return odd


def _differing(arguments: Namespace, **settled: object) -> list[str]:
    return [name for name in settled if getattr(arguments, name) not in (None, settled[name])]


def _given(arguments: Namespace, **more: object) -> dict[str, object]:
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


def _with_parameters(recipe: Recipe, given: dict[str, object], arguments: Namespace) -> Recipe:
    known, kind = parameters_of(recipe), type(recipe)
    for name in given.keys() - known.keys():
        exact = isinstance(recipe, recipes.SGD) and name in ("bounds", "l1_radius")
        mend = "It needs --solver" if exact else f"It has {', '.join(sorted(known))}"
        raise ValueError(f"{kind.__name__} has no parameter {name!r}. {mend}.")
    if arguments.prune is not None and "prune" not in known:
        require_linear(recipe, "--prune")
    if arguments.online and "grow" in known:
        given = {"grow": True} | given
    job = new_job(recipe := kind(**known | given))
    steps_by_alpha = isinstance(recipe, recipes.SGD) and recipe.learning_rate == "optimal"
    if "alpha" in given and job.criterion.penalty is None and not steps_by_alpha:
        warnings.warn(
            "alpha is ignored, as this model has no penalty. Add --penalty.", stacklevel=1
        )
    return recipe


def _task_of(recipe: Recipe) -> str:
    return "regress" if recipes.regresses(recipe) else "classify"


def _named(name: str, task: str | None, by_sgd: bool) -> Recipe:
    if name in TASK_MODELS:
        return RECIPES[_PREFIXES[name] + _SUFFIXES[str(task)]]()
    recipe = recipes.LabelTreeClassifier() if name == TREE_MODEL else MODELS[name]
    own_task = _task_of(recipe)
    if task not in (None, own_task):
        raise ValueError(f"--model {name} can only {own_task}. Choose another for --task {task}.")
    if by_sgd and isinstance(recipe, recipes.Exact):
        kind = recipes.SGDRegressor if own_task == "regress" else recipes.SGDClassifier
        return kind(loss=recipe.loss, penalty=recipe.penalty)
    return recipe
