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
from fastsgd.estimators.attributes import fitted_of
from fastsgd.estimators.base import criterion_of
from fastsgd.fitting.reader import Reader, checked_numbers

PerRow = dict[str, np.ndarray]


def run(arguments: Namespace) -> None:
    (model, tables), verbose = load_model(arguments), int(sys.stderr.isatty())
    if tables is None:
        batches = read_numbers(model, arguments, True, verbose)
    else:
        batches = tables.labelled(arguments.data, arguments.weight, verbose)
    show(measure(model, batches, arguments.data), arguments.json)


def measure(model: Any, batches: Iterable[Batch], names: Sequence[str]) -> dict[str, Any]:
    """Keeps a few numbers for each row, and never more than a batch of X."""
    judge = _judge_classes if is_classifier(model) else _judge_numbers
    parts = [_with_loss(model, batch, judge(model, batch)) for batch in batches]
    require_rows(len(parts), names)
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not rows["weight"].any():
        raise ValueError("Every row has a weight of 0.")
    found = _class_metrics(model, rows) if is_classifier(model) else _number_metrics(rows)
    return found if np.isnan(rows["loss"]).any() else found | {"loss": _mean(rows, rows["loss"])}


def _with_loss(model: Any, batch: Batch, rows: PerRow) -> PerRow:
    """The model's own, without the weights of classes. NaN where it is not defined."""
    weights, fitted = batch.data.sample_weight, fitted_of(model)
    rows = rows | {"weight": np.ones(batch.n_rows) if weights is None else weights}
    undefined = rows | {"loss": np.full(batch.n_rows, np.nan)}
    if "class" in rows and (rows["class"] < 0).any():
        return undefined
    criterion = criterion_of(model, fitted)
    reader = Reader("evaluate", criterion, fitted.schema, fitted.labels, fitted.model.function)
    try:
        targets = reader.targets(batch.data, batch.n_rows, scoring=True)
    except ValueError as error:  # Such as a count below 0. The other figures still hold.
        warnings.warn(f"There is no loss to give: {error}", stacklevel=1)
        return undefined
    scores = fitted.model.predict(batch.X, lambda scores: scores, 1, targets.offset)
    return rows | {"loss": criterion.loss_for(targets.outputs).evaluate(targets, scores)[0]}


def _mean(rows: PerRow, values: np.ndarray) -> float:
    counted = rows["weight"] > 0  # Another's value may be infinite.
    return float(np.average(values[counted], weights=rows["weight"][counted]))


def _judge_numbers(model: Any, batch: Batch) -> PerRow:
    y = checked_numbers(batch.data.y, batch.n_rows)
    return {"y": y, "guess": model.predict(batch.X, **batch.offset)}


def _number_metrics(rows: PerRow) -> dict[str, Any]:
    y, errors = rows["y"], rows["y"] - rows["guess"]
    squared, variance = _mean(rows, errors**2), _mean(rows, (y - _mean(rows, y)) ** 2)
    return {
        "rows": len(y),
        "rmse": squared**0.5,
        "mae": _mean(rows, np.abs(errors)),
        "r2": 1 - squared / variance if variance else None,
    }


def _judge_classes(model: Any, batch: Batch) -> PerRow:
    X, y, offset = batch.X, batch.data.y, batch.offset
    guess = model.predict(X, **offset)
    if y.shape != guess.shape:
        raise ValueError(f"y has shape {y.shape}, but the predictions have {guess.shape}.")
    if y.ndim == 2:
        return {"right": (guess == y).all(axis=1)}
    numbers = {label: k for k, label in enumerate(model.classes_.tolist())}
    rows = {"right": guess == y, "class": np.array([numbers.get(k, -1) for k in y.tolist()])}
    if hasattr(model, "predict_log_proba"):
        rows["log_chance"] = model.predict_log_proba(X, **offset)[np.arange(len(y)), rows["class"]]
    if len(numbers) == 2:
        rows["score"] = model.decision_function(X, **offset)
    return rows


def _class_metrics(model: Any, rows: PerRow) -> dict[str, Any]:
    found = {"rows": len(rows["right"]), "accuracy": _mean(rows, rows["right"])}
    if "class" in rows and (strays := np.count_nonzero(rows["class"] < 0)):
        classes = ", ".join(repr(plain_label(label)) for label in model.classes_[:10])
        warnings.warn(
            f"{strays:,} of {found['rows']:,} rows have a label that is not among the model's "
            f"classes ({classes}{', ...' * (len(model.classes_) > 10)}). They count as mistakes.",
            stacklevel=1,
        )
        return found
    if "log_chance" in rows:
        found["log_loss"] = -_mean(rows, rows["log_chance"])
    if "score" in rows and np.ptp(rows["class"][rows["weight"] > 0]):
        from sklearn.metrics import roc_auc_score  # Slow to import, and `train` seldom needs it.

        found["auc"] = roc_auc_score(rows["class"], rows["score"], sample_weight=rows["weight"])
    return found
