"""fastsgd evaluate"""

import sys
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable, Sequence, Sized
from functools import partial

import numpy as np

from fastsgd.cli.output import plain_label, show
from fastsgd.cli.reading import load_model, read_numbers
from fastsgd.core.threads import thread_count
from fastsgd.files.batch import Batch, require_rows
from fastsgd.fitting.answers import Answers, AnyAnswers
from fastsgd.fitting.reader import Reader, checked_numbers
from fastsgd.fitting.saved import Saved
from fastsgd.models.model import BLOCK_SCORES

PerRow = dict[str, np.ndarray]
Figures = dict[str, float | None]
RANKS = (1, 3, 5)  # At which precision is given, for a model with more classes than the last.


def run(arguments: Namespace) -> None:
    (model, tables), verbose = load_model(arguments), int(sys.stderr.isatty())
    if tables is None:
        batches = read_numbers(model, arguments, True, verbose)
    else:
        batches = tables.labelled(arguments.data, arguments.weight, verbose)
    threads = thread_count(arguments.jobs)
    show(measure(model, batches, arguments.data, threads), arguments.json)


def measure(
    saved: Saved, batches: Iterable[Batch], names: Sequence[str], threads: int = 1
) -> Figures:
    """Keeps a few numbers for each row, and never more than a batch of X."""
    labels, answers, parts = saved.fitted.labels, saved.answers(threads), []
    judge: Callable[[AnyAnswers, Batch], PerRow] = _judge_numbers
    if labels.classes is not None:
        numbers = {label: k for k, label in enumerate(labels.array.tolist())}
        judge = partial(
            _judge_labels if labels.multilabel_dtype else _judge_classes, numbers=numbers
        )
    size = max(BLOCK_SCORES // labels.outputs, 100)
    for X, data in (piece for batch in batches for piece in batch.pieces(size)):
        saved.fitted.schema.require_width(X.shape[1], saved.kind)
        piece = Batch(X, data._replace(offset=saved.offset_for(X, data.offset)))
        parts.append(_with_loss(saved, answers, piece, judge(answers, piece)))
    require_rows(len(parts), names)
    rows = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    if not rows["weight"].any():
        raise ValueError("Every row has a weight of 0.")
    found = _number_metrics(rows) if labels.classes is None else _class_metrics(labels.array, rows)
    return found if np.isnan(rows["loss"]).any() else found | {"loss": _mean(rows, rows["loss"])}


def _with_loss(saved: Saved, answers: AnyAnswers, batch: Batch, rows: PerRow) -> PerRow:
    """The model's own, without the weights of classes. NaN where it is not defined."""
    weights, fitted = batch.data.sample_weight, saved.fitted
    rows = rows | {"weight": np.ones(batch.n_rows) if weights is None else weights}
    undefined = rows | {"loss": np.full(batch.n_rows, np.nan)}
    if not isinstance(answers, Answers) or ("class" in rows and (rows["class"] < 0).any()):
        return undefined
    criterion = answers.criterion
    reader = Reader("evaluate", criterion, fitted.schema, fitted.labels, fitted.model.function)
    try:
        targets = reader.targets(batch.data, batch.n_rows, scoring=True)
    except ValueError as error:  # Such as a count below 0. The other figures still hold.
        warnings.warn(f"There is no loss to give: {error}", stacklevel=1)
        return undefined
    scores = answers.scores(batch.X, targets.offset).reshape(batch.n_rows, -1)
    return rows | {"loss": criterion.loss_for(targets.outputs).evaluate(targets, scores)[0]}


def _mean(rows: PerRow, values: np.ndarray) -> float:
    counted = rows["weight"] > 0  # Another's value may be infinite.
    return float(np.average(values[counted], weights=rows["weight"][counted]))


def _judge_numbers(answers: AnyAnswers, batch: Batch) -> PerRow:
    y = checked_numbers(batch.data.y, batch.n_rows)
    return {"y": y, "guess": np.asarray(answers.predictions(batch.X, batch.data.offset))}


def _number_metrics(rows: PerRow) -> Figures:
    y, errors = rows["y"], rows["y"] - rows["guess"]
    squared, variance = _mean(rows, errors**2), _mean(rows, (y - _mean(rows, y)) ** 2)
    return {
        "rows": len(y),
        "rmse": squared**0.5,
        "mae": _mean(rows, np.abs(errors)),
        "r2": 1 - squared / variance if variance else None,
    }


def _judge_classes(answers: AnyAnswers, batch: Batch, numbers: dict[object, int]) -> PerRow:
    X, y, offset = batch.X, batch.data.y, batch.data.offset
    guess = np.asarray(answers.predictions(X, offset))
    if y.shape != guess.shape:
        raise ValueError(f"y has shape {y.shape}, but the predictions have {guess.shape}.")
    rows = {"right": guess == y, "class": np.array([numbers.get(k, -1) for k in y.tolist()])}
    if isinstance(answers, Answers) and answers.has_probabilities:
        logs = answers.probabilities(X, offset, log=True)
        rows["log_chance"] = logs[np.arange(len(y)), rows["class"]]
    if isinstance(answers, Answers) and len(numbers) == 2:
        rows["score"] = answers.scores(X, offset)
    if len(numbers) > RANKS[-1]:
        rows["hits"] = answers.top_k(X, RANKS[-1])[0] == y[:, None]
    return rows


def _judge_labels(answers: AnyAnswers, batch: Batch, numbers: dict[object, int]) -> PerRow:
    """A label that training never saw is a miss."""
    labels = answers.labels
    truth, guess = labels.sets(batch.data.y), labels.sets(answers.predictions(batch.X))

    def sizes(sets: Iterable[Sized]) -> np.ndarray:
        return np.fromiter(map(len, sets), np.int64)

    rows = {"right": truth == guess, "found": sizes(truth & guess)}
    rows["named"] = sizes(truth) + sizes(guess)
    rows["unseen"] = np.array([any(label not in numbers for label in own) for own in truth])
    if len(numbers) > RANKS[-1]:
        ranked = zip(answers.top_k(batch.X, RANKS[-1])[0].tolist(), truth, strict=True)
        rows["hits"] = np.array([[label in own for label in best] for best, own in ranked])
    return rows


def _class_metrics(classes: np.ndarray, rows: PerRow) -> Figures:
    found: Figures = {"rows": len(rows["right"]), "accuracy": _mean(rows, rows["right"])}
    if "hits" in rows:
        found |= {f"precision_at_{k}": _mean(rows, rows["hits"][:, :k].mean(axis=1)) for k in RANKS}
    if "found" in rows:
        named = _mean(rows, rows["named"])
        found["micro_f1"] = 2 * _mean(rows, rows["found"]) / named if named else None
        if unseen := np.count_nonzero(rows["unseen"]):
            warnings.warn(
                f"{unseen:,} of {len(rows['right']):,} rows have a label that training never saw. "
                "Such labels count as misses.",
                stacklevel=1,
            )
    if "class" in rows and (strays := np.count_nonzero(rows["class"] < 0)):
        shown = ", ".join(repr(plain_label(label)) for label in classes[:10])
        warnings.warn(
            f"{strays:,} of {len(rows['right']):,} rows have a label that is not among the model's "
            f"classes ({shown}{', ...' * (len(classes) > 10)}). They count as mistakes.",
            stacklevel=1,
        )
        return found
    if "log_chance" in rows:
        found["log_loss"] = -_mean(rows, rows["log_chance"])
    if "score" in rows and np.ptp(rows["class"][rows["weight"] > 0]):
        found["auc"] = area_under_curve(rows["class"] == 1, rows["score"], rows["weight"])
    return found


def area_under_curve(positive: np.ndarray, scores: np.ndarray, weights: np.ndarray) -> float:
    """The chance that a positive row outscores a negative one, where a tie counts half."""
    _, levels = np.unique(scores, return_inverse=True)
    positives, negatives = (np.bincount(levels, weights * own) for own in (positive, ~positive))
    beaten = negatives.cumsum() - negatives / 2
    area = (positives / positives.sum()) @ (beaten / negatives.sum())
    return min(float(area), 1.0)  # Rounding may pass it.
