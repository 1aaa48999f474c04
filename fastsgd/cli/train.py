"""fastsgd train"""

import sys
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from time import perf_counter
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import make_pipeline

from fastsgd.cli.arguments import TABLE_OPTIONS, TREE_MODEL, given_options
from fastsgd.cli.data import (
    Batch,
    Trained,
    is_npz,
    load_training,
    require_rows,
    stacked,
    suspecting_table,
    text_sources,
)
from fastsgd.cli.evaluate import measure
from fastsgd.cli.models import build_estimator, load_initial, tunes_itself
from fastsgd.cli.online import learn
from fastsgd.cli.output import counted, show, tell
from fastsgd.cli.reading import ModelInput
from fastsgd.core.row_data import RowData
from fastsgd.encoders.table.encoder import settings_of, teach
from fastsgd.estimators.attributes import fitted_of, install
from fastsgd.estimators.base import job_of, note_input
from fastsgd.estimators.coefficients import LinearEstimator
from fastsgd.estimators.saving import save, saved_of, steps_of
from fastsgd.estimators.stochastic import StochasticEstimator
from fastsgd.estimators.streaming import Caching, Validation, fit_tables, fit_text
from fastsgd.fitting import driver
from fastsgd.fitting.dataset import MemoryData, validation_in_memory
from fastsgd.fitting.labels import require_whole
from fastsgd.io._atomic import atomic_write, require_writable
from fastsgd.io._cache import RowCache
from fastsgd.io._label_sets import MOST_LABELS, MOST_TREE_LABELS
from fastsgd.io._options import ReadOptions
from fastsgd.solvers.progress import progress_bar


def run(arguments: Namespace) -> None:
    model = build_estimator(arguments) if arguments.init is None else load_initial(arguments)
    encoder, estimator = steps_of(model)
    if arguments.multilabel and not is_classifier(estimator):
        raise ValueError(f"--multilabel needs a classifier, not --model {arguments.model}.")
    taken = [*arguments.data, *(arguments.valid or ())]
    for path in filter(None, (arguments.checkpoint, arguments.plot)):
        require_writable(path, taken)
        taken.append(path)
    require_writable(arguments.output, taken)
    draw = arguments.plot and _plotter(arguments.plot)

    began, verbose, watched = perf_counter(), estimator.verbose, sys.stderr.isatty()
    estimator.verbose = verbose or int(watched and not arguments.online)
    if arguments.online or arguments.init is not None:
        trained = learn(encoder, estimator, arguments, partial(save, model))
    elif arguments.target is None:
        trained = _fit_on_numbers(estimator, arguments)
    else:
        trained = _fit_on_tables(estimator, arguments)
        model = make_pipeline(trained.encoder, estimator)
    estimator.verbose = verbose
    if arguments.prune is not None and isinstance(estimator, LinearEstimator):
        estimator.sparsify(arguments.prune)
    save(model, arguments.output, compact=arguments.compact)
    seconds = perf_counter() - began
    if draw:
        draw(estimator)
    if hasattr(estimator, "alpha_search_") and arguments.init is None and not arguments.json:
        tell(f"chose alpha {estimator.alpha_:.3g}")
    if arguments.json or watched:
        summary = _summary(estimator, trained, seconds, arguments)
        show(summary, arguments.json, sys.stdout if arguments.json else sys.stderr)
    if trained.ended:
        sys.stdout.flush()
        tell(f"saved {arguments.output} after {counted(trained.n_rows, 'row')}")
        raise trained.ended


def _summary(
    estimator: Any, trained: Trained, seconds: float, arguments: Namespace
) -> dict[str, Any]:
    objectives = getattr(estimator, "history_", {}).get("objective")
    summary = {
        "estimator": type(estimator).__name__,
        "rows": trained.n_rows,
        "n_features": estimator.n_features_in_,
        "zero_based": fitted_of(estimator).schema.zero_based,
        "alpha": getattr(estimator, "alpha_", getattr(estimator, "alpha", None)),
        "iterations": getattr(estimator, "n_iter_", None),
        "objective": objectives[-1] if objectives else None,
        "seconds": seconds,
        **trained.facts,
    }
    if hasattr(trained.encoder, "roles_") and arguments.json:
        summary["roles"] = trained.encoder.roles_
        summary["crosses"] = trained.encoder.crosses_
    if trained.validation:
        estimator.feature_names_in_ = None  # It has been saved, and these rows have no names.
        summary["validation"] = measure(saved_of(estimator), [trained.validation], arguments.valid)
    return summary


def _fit_on_tables(estimator: Any, arguments: Namespace) -> Trained:
    from fastsgd.cli import tables

    tunes, fallback = tunes_itself(estimator, arguments), None
    encoder = tables.build_encoder(arguments, estimator.loss if tunes else None)
    files = tables.training_files(estimator, arguments)
    if tunes:
        fallback, estimator.alpha = estimator.alpha, "auto"
    validation, offset = None, tables.offset_of(arguments)

    def load_validation(encoder: Any, classes: Any) -> Validation:
        """The encoder is fitted, and the training has not begun."""
        nonlocal validation
        if not arguments.json:
            tables.tell_columns(encoder)
        tables.tell_leaks(files.leaks, files.target)
        if names := arguments.valid:
            columns = tables.needed_columns(encoder)
            reader = tables.TableInput(
                encoder, columns, classes, offset, arguments, files.label_separator
            )
            validation = stacked(reader.labelled(names), names)
        return validation or (None, RowData(None))

    if arguments.stream:
        pipeline = make_pipeline(encoder, estimator)
        n_rows = fit_tables(pipeline, files, _caching(arguments), load_validation, fallback)
        return Trained(n_rows, validation, encoder)
    with progress_bar(estimator.verbose, None, "B") as bar:
        rows = Batch(*files.loaded(settings_of(encoder), bar.update))
    assert files.encoding is not None
    teach(encoder, files.encoding)
    held = validation_in_memory(*load_validation(encoder, files.classes))
    job = replace(job_of(estimator), fallback_alpha=fallback)
    install(estimator, driver.fit(job, MemoryData(*rows), held if job.stochastic else None))
    note_input(estimator, offset=offset, label_separator=files.label_separator)
    return Trained(rows.n_rows, validation, encoder)


def _fit_on_numbers(estimator: Any, arguments: Namespace) -> Trained:
    mend = "Name the column to predict with --target."
    if options := given_options(arguments, TABLE_OPTIONS):
        from fastsgd.cli.tables import columns_of

        raise ValueError(f"{options[0]} is for a table. {mend} {columns_of(arguments)}")
    fit = _fit_streamed if arguments.stream else _fit_loaded
    with suspecting_table(arguments.data[0], mend):
        return (_fit_on_cluster if arguments.scheduler else fit)(estimator, arguments)


def _fit_loaded(estimator: Any, arguments: Namespace) -> Trained:
    options = _read_options(estimator, arguments)
    most = MOST_TREE_LABELS if arguments.model == TREE_MODEL else MOST_LABELS
    X, y, zero_based = load_training(arguments.data, options, estimator.verbose, most)
    if is_classifier(estimator) and y.dtype.kind == "f" and y.ndim == 1:
        require_whole(y)
    model_input = ModelInput(X.shape[1], zero_based, y.ndim == 2)
    validation = _load_validation(model_input, arguments)
    estimator.fit(X, y, **_as_keywords(validation, estimator))
    note_input(estimator, zero_based=zero_based)
    return Trained(X.shape[0], validation)


def _fit_streamed(estimator: Any, arguments: Namespace) -> Trained:
    if is_npz(arguments.data):
        raise ValueError("--stream reads svmlight text: an .npz can only be loaded whole.")
    validation = None

    def load_validation(cache: RowCache) -> Validation:
        nonlocal validation
        model_input = ModelInput(cache.n_features, cache.zero_based, bool(cache.n_labels))
        validation = _load_validation(model_input, arguments)
        return validation or (None, RowData(None))

    sources, options = text_sources(arguments.data), _read_options(estimator, arguments)
    n_rows = fit_text(estimator, sources, options, _caching(arguments), load_validation)
    return Trained(n_rows, validation)


def _fit_on_cluster(estimator: Any, arguments: Namespace) -> Trained:
    if is_npz(arguments.data):
        raise ValueError("--scheduler reads svmlight text: an .npz can only be loaded whole.")
    try:
        from distributed import Client

        from fastsgd.distributed._svmlight import read_files
        from fastsgd.distributed._train import fit, supported_job
    except ImportError as error:
        raise ImportError(f"--scheduler needs Dask, from the dask extra: {error}") from None
    supported_job(estimator)
    with Client(arguments.scheduler, set_as_default=False) as client:
        X, y, zero_based = read_files(arguments.data, _read_options(estimator, arguments), client)
        require_rows(X.shape[0], arguments.data)
        validation = _load_validation(ModelInput(X.shape[1], zero_based), arguments)
        fit(estimator, X, y, client, **_as_keywords(validation, estimator))
    note_input(estimator, zero_based=zero_based)
    return Trained(X.shape[0], validation)


def _as_keywords(validation: Batch | None, estimator: Any) -> dict[str, Any]:
    if validation and isinstance(estimator, StochasticEstimator):
        return {"X_val": validation.X, "y_val": validation.data.y}
    return {}


def _caching(arguments: Namespace) -> Caching:
    return Caching(arguments.cache_dir, arguments.checkpoint, arguments.resume)


def _read_options(estimator: Any, arguments: Namespace) -> ReadOptions:
    if is_npz(arguments.data) and (arguments.n_features is not None or arguments.dtype):
        raise ValueError("--n-features and --dtype are for text: an .npz has its own.")
    return ReadOptions(
        arguments.n_features,
        arguments.dtype or "float64",
        bool(arguments.multilabel),
        "auto" if arguments.zero_based is None else arguments.zero_based,
        n_jobs=estimator.n_jobs,
    )


def _load_validation(model_input: ModelInput, arguments: Namespace) -> Batch | None:
    if not (names := arguments.valid):
        return None
    return stacked(model_input.batches(names, arguments.zero_based, arguments.jobs), names)


def _plotter(path: str) -> Callable[[Any], None]:
    """Fails before the training, if the picture could not be drawn after it."""
    try:
        from matplotlib.figure import Figure

        from fastsgd.plot import learning_curve
    except ImportError as error:
        raise ImportError(f"--plot needs matplotlib, from the plot extra: {error}") from None
    if (suffix := Path(path).suffix.lower()) not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must name a .png, .svg or .pdf file, not {path}.")

    def draw(model: Any) -> None:
        figure = Figure(layout="constrained")
        learning_curve(model, ax=figure.subplots())
        with atomic_write(path) as file:
            figure.savefig(file, format=suffix[1:])

    return draw
