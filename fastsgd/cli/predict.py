"""fastsgd predict"""

import json
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

import numpy as np

from fastsgd.cli.output import plain_label, printable
from fastsgd.cli.reading import model_and_data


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
