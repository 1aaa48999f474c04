"""fastsgd evaluate"""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastsgd.cli.data import Batch, require_rows
from fastsgd.cli.output import plain_label, show
from fastsgd.cli.reading import load_model, read_numbers
from fastsgd.fitting.reader import checked_numbers

PerRow = dict[str, np.ndarray]


def run(arguments: Namespace) -> None:
    (model, tables), verbose = load_model(arguments), int(sys.stderr.isatty())
    if tables is None:
        batches = read_numbers(model, arguments, True, verbose)
    else:
        batches = tables.labelled(arguments.data, verbose)
    show(measure(model, batches, arguments.data), arguments.json)


def measure(model: Any, batches: Iterable[Batch], names: Sequence[str]) -> dict[str, Any]:
    """Keeps a few numbers for each row, and never more than a batch of X."""
    judge = _judge_classes if is_classifier(model) else _judge_numbers
    parts = [judge(model, X, y) for X, y in batches]
    require_rows(len(parts), names)
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    return _class_metrics(model, rows) if is_classifier(model) else _number_metrics(rows)


def _judge_numbers(model: Any, X: Any, y: np.ndarray) -> PerRow:
    return {"y": checked_numbers(y, X.shape[0]), "guess": model.predict(X)}


def _number_metrics(rows: PerRow) -> dict[str, Any]:
    y, errors = rows["y"], rows["y"] - rows["guess"]
    return {
        "rows": len(y),
        "rmse": np.sqrt(np.mean(errors**2)),
        "mae": np.abs(errors).mean(),
        "r2": 1 - np.mean(errors**2) / y.var() if y.var() else None,
    }


def _judge_classes(model: Any, X: Any, y: np.ndarray) -> PerRow:
    guess = model.predict(X)
    if y.shape != guess.shape:
        raise ValueError(f"y has shape {y.shape}, but the predictions have {guess.shape}.")
    if y.ndim == 2:
        return {"right": (guess == y).all(axis=1)}
    numbers = {label: k for k, label in enumerate(model.classes_.tolist())}
    rows = {"right": guess == y, "class": np.array([numbers.get(k, -1) for k in y.tolist()])}
    if hasattr(model, "predict_log_proba"):
        rows["log_chance"] = model.predict_log_proba(X)[np.arange(len(y)), rows["class"]]
    if len(numbers) == 2:
        rows["score"] = model.decision_function(X)
    return rows


def _class_metrics(model: Any, rows: PerRow) -> dict[str, Any]:
    found = {"rows": len(rows["right"]), "accuracy": rows["right"].mean()}
    if "class" in rows and (strays := np.count_nonzero(rows["class"] < 0)):
        classes = ", ".join(repr(plain_label(label)) for label in model.classes_[:10])
        warnings.warn(
            f"{strays:,} of {found['rows']:,} rows have a label that is not among the model's "
            f"classes ({classes}{', ...' * (len(model.classes_) > 10)}). They count as mistakes.",
            stacklevel=1,
        )
        return found
    if "log_chance" in rows:
        found["log_loss"] = -rows["log_chance"].mean()
    if "score" in rows and rows["class"].min() < rows["class"].max():
        from sklearn.metrics import roc_auc_score  # Slow to import, and `train` seldom needs it.

        found["auc"] = roc_auc_score(rows["class"], rows["score"])
    return found
