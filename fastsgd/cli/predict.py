"""fastsgd predict"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from fastsgd.cli.data import Batch, Layout
from fastsgd.cli.output import printable
from fastsgd.estimators.saving.model_file import load


def run(arguments: Namespace) -> None:
    # A bar would get between predictions that go to the same terminal.
    model, batches = model_and_data(arguments, labelled=False, bar=not sys.stdout.isatty())
    if arguments.proba and not hasattr(model, "predict_proba"):
        raise ValueError(
            f"--proba needs a classifier with loss log_loss or modified_huber, and this is "
            f"{type(model).__name__} with loss {model.loss}."
        )
    for X, _ in batches:
        predictions = model.predict_proba(X) if arguments.proba else model.predict(X)
        lines = _lines(model, predictions, arguments.proba, arguments.json)
        sys.stdout.write("\n".join(lines) + "\n")


def model_and_data(arguments: Namespace, labelled: bool, bar: bool) -> tuple[Any, Iterator[Batch]]:
    model = load(arguments.model).set_params(n_jobs=arguments.jobs)
    # A command has no column names to offer, so columns go by their places.
    vars(model).pop("feature_names_in_", None)
    verbose = int(bar and sys.stderr.isatty())
    batches = Layout.of(model).batches(
        arguments.data, arguments.zero_based, arguments.jobs, labelled, verbose
    )
    return model, batches


def plain_label(label: Any) -> Any:
    """Text gives 1.0 for the label 1."""
    label = label.item() if isinstance(label, np.generic) else label
    return int(label) if isinstance(label, float) and label.is_integer() else label


def _lines(model: Any, predictions: np.ndarray, proba: bool, as_json: bool) -> Iterable[str]:
    if predictions.ndim == 2:
        rows = predictions.tolist() if proba else [np.flatnonzero(r).tolist() for r in predictions]
        separator = " " if proba else ","
        return map(json.dumps, rows) if as_json else (separator.join(map(str, r)) for r in rows)
    if not hasattr(model, "classes_"):
        return map(json.dumps if as_json else str, predictions.tolist())
    texts = {
        label: json.dumps(plain_label(label)) if as_json else printable(str(plain_label(label)))
        for label in model.classes_.tolist()
    }
    return map(texts.__getitem__, predictions.tolist())
