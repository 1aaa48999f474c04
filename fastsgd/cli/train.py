"""fastsgd train"""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from time import perf_counter

from fastsgd.cli.arguments import TABLE_OPTIONS, given_options
from fastsgd.cli.evaluate import measure
from fastsgd.cli.models import job_for, load_initial, new_recipe
from fastsgd.cli.output import show, tell
from fastsgd.cli.reading import columns_of, table_input
from fastsgd.encoders.saved import SavedTable
from fastsgd.files import online
from fastsgd.files.feeds import Feed, NumberFeed, TableFeed
from fastsgd.files.mistaken import suspecting_table
from fastsgd.files.training import NumberFiles, Streaming, Trained, fit_numbers
from fastsgd.files.wording import counted
from fastsgd.fitting import recipes
from fastsgd.fitting.fitted import Fitted
from fastsgd.fitting.saved import Saved
from fastsgd.io._atomic import atomic_write, require_writable

Facts = dict[str, object]
_TABLES_NEED = "A table needs --init with a model that was trained on one."


def run(arguments: Namespace) -> None:
    is_new = arguments.init is None
    saved = Saved(new_recipe(arguments), Fitted()) if is_new else load_initial(arguments)
    taken = [*arguments.data, *(arguments.valid or ())]
    for path in filter(None, (arguments.checkpoint, arguments.plot)):
        require_writable(path, taken)
        taken.append(path)
    require_writable(arguments.output, taken)
    draw = arguments.plot and _plotter(arguments.plot)

    began, watched = perf_counter(), sys.stderr.isatty()
    if is_new and not arguments.online:
        trained, facts, ended = _fit(saved.recipe, arguments, watched), Facts(), None
    else:
        (trained, _, ended), facts = _go_on(saved, arguments, watched)
    saved = trained.saved
    if arguments.prune is not None and isinstance(saved.recipe, recipes.OneWeightAColumn):
        saved = saved._replace(fitted=saved.fitted.sparsified(arguments.prune))
    saved.save(arguments.output, arguments.compact)
    facts = {"seconds": perf_counter() - began} | facts
    if draw:
        draw(saved)
    if is_new and not arguments.json:
        _tell_alpha(saved, arguments.resume)
    if arguments.json or watched:
        summary = _summary(trained._replace(saved=saved), facts, arguments)
        show(summary, arguments.json, sys.stdout if arguments.json else sys.stderr)
    if ended:
        sys.stdout.flush()
        tell(f"saved {arguments.output} after {counted(trained.n_rows, 'row')}")
        raise ended


def _fit(recipe: recipes.Recipe, arguments: Namespace, watched: bool) -> Trained:
    (recipe, job), streaming = job_for(recipe, arguments, watched), None
    if arguments.stream:
        streaming = Streaming(arguments.cache_dir, arguments.checkpoint, arguments.resume)
    if arguments.target is not None:
        from fastsgd.cli import tables

        return tables.fit(recipe, job, streaming, arguments)
    mend = "Name the column to predict with --target."
    for option in given_options(arguments, TABLE_OPTIONS):
        raise ValueError(f"{option} is for a table. {mend} {columns_of(arguments)}")
    with suspecting_table(arguments.data[0], mend):
        if not arguments.scheduler:
            return fit_numbers(recipe, job, _number_files(arguments), streaming)
        try:
            from fastsgd.distributed._files import fit_on_cluster
        except ImportError as error:
            raise ImportError(f"--scheduler needs Dask, from the dask extra: {error}") from None
        return fit_on_cluster(recipe, job, _number_files(arguments), arguments.scheduler)


def _go_on(saved: Saved, arguments: Namespace, watched: bool) -> tuple[online.Learnt, Facts]:
    """--init and --online."""

    def learn(feed: Feed) -> online.Learnt:
        if not arguments.online:
            verbose = recipes.parameters_of(saved.recipe)["verbose"] or int(watched)
            return online.go_on(saved, feed, arguments.epochs or 1, verbose)
        report = None if arguments.json else _tell_progress
        return online.follow(saved, feed, arguments.checkpoint, report)

    if arguments.init is None:
        for option in given_options(arguments, TABLE_OPTIONS):
            raise ValueError(f"{option} is for a table. {_TABLES_NEED}")
    if tables := table_input(saved, arguments):
        feed = TableFeed(tables, arguments.data, arguments.valid or (), arguments.weight)
        learnt, facts = learn(feed), _unknown(feed, arguments.json)
    else:
        numbers = NumberFeed(saved, _number_files(arguments), arguments.online)
        with suspecting_table(arguments.data[0], _TABLES_NEED):
            learnt, facts = learn(numbers), {}
    passes = {"iterations": arguments.epochs or 1, "progressive_loss": learnt.progressive_loss}
    return learnt, passes | facts


def _number_files(arguments: Namespace) -> NumberFiles:
    return NumberFiles(
        arguments.data,
        arguments.valid or (),
        arguments.n_features,
        arguments.dtype,
        arguments.zero_based,
        bool(arguments.multilabel),
        arguments.jobs,
    )


def _unknown(feed: TableFeed, quiet: bool) -> Facts:
    feed.warn_of_gaps()
    if feed.unknown is None:
        return {}
    words, categories = feed.unknown.counts().values()
    if (words or categories) and not quiet:
        tell(
            f"the encoder lacks {counted(words, 'word')} and "
            f"{counted(categories, 'category', 'categories')} of these rows"
        )
    return {"unknown_words": words, "unknown_categories": categories}


def _tell_progress(whole: online.Progress, recent: online.Progress) -> None:
    tell(
        f"{counted(whole.n_rows, 'row')}: progressive loss {whole.loss:.4g}"
        + f", and {recent.loss:.4g} on the last {recent.n_rows:,}" * (recent.n_rows < whole.n_rows)
    )


def _tell_alpha(saved: Saved, resumed: bool) -> None:
    recipe, fitted = saved.recipe, saved.fitted
    if not (isinstance(recipe, recipes.Searching) and recipe.alpha == "auto"):
        return
    alpha = recipes.criterion_of(recipe, fitted).alpha
    if fitted.training.search:
        tell(f"chose alpha {alpha:.3g}")
    elif resumed:
        tell(f"kept alpha {alpha:.3g}")
    else:
        tell(f"kept the default alpha {alpha:.3g}, as no search could be made on these rows")


def _summary(trained: Trained, facts: Facts, arguments: Namespace) -> Facts:
    saved, fitted = trained.saved, trained.saved.fitted
    is_tree = isinstance(saved.recipe, recipes.LabelTreeClassifier)
    objectives = (fitted.history() or {}).get("objective")
    summary: Facts = {
        "estimator": saved.kind,
        "rows": trained.n_rows,
        "n_features": fitted.schema.n_features,
        "zero_based": fitted.schema.zero_based,
        "alpha": None if is_tree else recipes.criterion_of(saved.recipe, fitted).alpha,
        "iterations": None if is_tree else fitted.training.iterations,
        "objective": objectives[-1] if objectives else None,
        **facts,
    }
    if isinstance(saved.encoder, SavedTable) and arguments.json:
        summary |= {"roles": saved.encoder.encoding.roles, "crosses": saved.encoder.encoding.pairs}
    if trained.validation:
        summary["validation"] = measure(saved, [trained.validation], arguments.valid)
    return summary


def _plotter(path: str) -> Callable[[Saved], None]:
    """Fails before the training, if the picture could not be drawn after it."""
    try:
        from matplotlib.figure import Figure

        from fastsgd.estimators.saving import model_of
        from fastsgd.plot import learning_curve
    except ImportError as error:
        raise ImportError(f"--plot needs matplotlib, from the plot extra: {error}") from None
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must name a .png, .svg or .pdf file, not {path}.")

    def draw(saved: Saved) -> None:
        figure = Figure(layout="constrained")
        learning_curve(model_of(saved._replace(encoder=None)), ax=figure.subplots())
        with atomic_write(path) as file:
            figure.savefig(file, format=suffix[1:])

    return draw
