"""fastsgd evaluate"""

import sys
import warnings
from argparse import Namespace
from collections.abc import Iterable, Sequence, Sized
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from fastsgd.cli.data import Batch, require_rows
from fastsgd.cli.output import plain_label, show
from fastsgd.cli.reading import load_model, read_numbers
from fastsgd.estimators.attributes import fitted_of
from fastsgd.fitting.reader import Reader, checked_numbers
from fastsgd.fitting.recipes import criterion_of
from fastsgd.models.model import BLOCK_SCORES

PerRow = dict[str, np.ndarray]
RANKS = (1, 3, 5)  # At which precision is given, for a model with more classes than the last.


def run(arguments: Namespace) -> None:
    (model, tables), verbose = load_model(arguments), int(sys.stderr.isatty())
    if tables is None:
        batches = read_numbers(model, arguments, True, verbose)
    else:
        batches = tables.labelled(arguments.data, arguments.weight, verbose)
    show(measure(model, batches, arguments.data), arguments.json)


def measure(model: Any, batches: Iterable[Batch], names: Sequence[str]) -> dict[str, Any]:
    """Keeps a few numbers for each row, and never more than a batch of X."""
    labels, judge = fitted_of(model).labels, _judge_numbers
    if is_classifier(model):
        numbers = {label: k for k, label in enumerate(labels.array.tolist())}
        judge = partial(
            _judge_labels if labels.multilabel_dtype else _judge_classes, numbers=numbers
        )
    size = max(BLOCK_SCORES // labels.outputs, 100)
    pieces = (piece for batch in batches for piece in batch.pieces(size))
    parts = [_with_loss(model, piece, judge(model, piece)) for piece in pieces]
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
    if not hasattr(model, "objective") or ("class" in rows and (rows["class"] < 0).any()):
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


def _judge_classes(model: Any, batch: Batch, numbers: dict[object, int]) -> PerRow:
    X, y, offset = batch.X, batch.data.y, batch.offset
    guess = model.predict(X, **offset)
    if y.shape != guess.shape:
        raise ValueError(f"y has shape {y.shape}, but the predictions have {guess.shape}.")
    rows = {"right": guess == y, "class": np.array([numbers.get(k, -1) for k in y.tolist()])}
    if hasattr(model, "predict_log_proba"):
        rows["log_chance"] = model.predict_log_proba(X, **offset)[np.arange(len(y)), rows["class"]]
    if len(numbers) == 2 and hasattr(model, "decision_function"):
        rows["score"] = model.decision_function(X, **offset)
    if len(numbers) > RANKS[-1]:
        rows["hits"] = model.top_k(X, RANKS[-1])[0] == y[:, None]
    return rows


def _judge_labels(model: Any, batch: Batch, numbers: dict[object, int]) -> PerRow:
    """A label that training never saw is a miss."""
    labels = fitted_of(model).labels
    truth, guess = labels.sets(batch.data.y), labels.sets(model.predict(batch.X))

    def sizes(sets: Iterable[Sized]) -> np.ndarray:
        return np.fromiter(map(len, sets), np.int64)

    rows = {"right": truth == guess, "found": sizes(truth & guess)}
    rows["named"] = sizes(truth) + sizes(guess)
    rows["unseen"] = np.array([any(label not in numbers for label in own) for own in truth])
    if len(numbers) > RANKS[-1]:
        ranked = zip(model.top_k(batch.X, RANKS[-1])[0].tolist(), truth, strict=True)
        rows["hits"] = np.array([[label in own for label in best] for best, own in ranked])
    return rows


def _class_metrics(model: Any, rows: PerRow) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": len(rows["right"]), "accuracy": _mean(rows, rows["right"])}
    if "hits" in rows:
        found |= {f"precision_at_{k}": _mean(rows, rows["hits"][:, :k].mean(axis=1)) for k in RANKS}
    if "found" in rows:
        named = _mean(rows, rows["named"])
        found["micro_f1"] = 2 * _mean(rows, rows["found"]) / named if named else None
        if unseen := np.count_nonzero(rows["unseen"]):
            warnings.warn(
                f"{unseen:,} of {found['rows']:,} rows have a label that training never saw. Such "
                "labels count as misses.",
                stacklevel=1,
            )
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
