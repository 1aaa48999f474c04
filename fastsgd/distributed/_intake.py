"""Checks the user's blocks where they lie, and settles the classes that they share."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from distributed import Future

from fastsgd.core.rows import checked_rows
from fastsgd.core.targets import Targets, checked_weights
from fastsgd.distributed._blocks import beside, in_block, without
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._shard import Shard
from fastsgd.estimators.base import require_length, require_targets, require_weight
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.labels import as_labels, class_numbers, find_classes
from fastsgd.estimators.stochastic import StochasticEstimator


class Summary(NamedTuple):
    n_rows: int
    n_stored: int
    squares: float
    dtype: np.dtype
    weight: float
    class_weights: np.ndarray  # For each output, the weight of its class.


class Intake(NamedTuple):
    parts: list[Future]  # A `Shard` for each block that has a row to train on.
    summaries: list[Summary]
    typical: Targets  # A few rows with the same shares of the classes as all of them.


def take_in(cluster: Cluster, draft: Any, X: Any, y: Any, sample_weight: Any) -> Intake:
    """Also sets the classes of `draft`."""
    require_targets(draft, y)
    if not X.shape[0]:
        raise ValueError(f"X has no rows: shape {X.shape}.")
    arrays = [X, beside(X, y, "y")]
    if np.ndim(sample_weight):
        arrays.append(beside(X, sample_weight, "sample_weight"))
    matrices, labels, *rest = cluster.blocks(*arrays)
    weights = rest[0] if rest else [sample_weight] * len(labels)
    numbered = list(enumerate(zip(labels, weights, strict=True)))

    if isinstance(draft, Classifier):
        found = [cluster.submit(_count_classes, k, *block) for k, block in numbered]
        _learn_classes(draft, [counts for counts in cluster.gather(found) if counts])
    reader = without(draft, "_model", "_learner")
    dtype = np.dtype(np.float32 if X.dtype == np.float32 else np.float64)
    parts = [cluster.submit(_check, k, reader, dtype, matrices[k], *block) for k, block in numbered]
    summaries = cluster.gather([cluster.submit(_summarize, part) for part in parts])
    parts = [part for part, summary in zip(parts, summaries, strict=True) if summary]
    summaries = [summary for summary in summaries if summary]
    return Intake(parts, summaries, _typical(draft, summaries))


def _count_classes(number: int, y: Any, weights: Any) -> tuple[np.ndarray, Any] | None:
    """The classes, and their rows of positive weight. For multilabel data, a blank row of y."""
    if not np.shape(y)[0]:
        return None
    with in_block(number):
        labels = as_labels(y)
        if labels.ndim == 2:
            return np.zeros((1, labels.shape[1]), y.dtype), None
        classes, weights = find_classes(labels), checked_weights(weights, len(labels))
        counted = labels if weights is None else labels[weights > 0]
        return classes, np.bincount(class_numbers(counted, classes), minlength=len(classes))


def _learn_classes(draft: Classifier, found: Sequence[tuple[np.ndarray, Any]]) -> None:
    if not found:
        raise ValueError("X has no rows.")
    if found[0][0].ndim == 2:
        draft._learn_classes(found[0][0])
        return
    labels, counts = map(np.concatenate, zip(*found, strict=True))
    # Repeated, or scikit-learn would take a y whose labels all differ for a regression target.
    draft._learn_classes(np.repeat(labels, 3))
    if draft.class_weight == "balanced":
        draft._class_counts = np.bincount(class_numbers(labels, draft.classes_), counts).astype(int)


def _check(number: int, reader: Any, dtype: np.dtype, X: Any, y: Any, weights: Any) -> Shard | None:
    with in_block(number):
        if not X.shape[0]:
            require_length(np.empty(np.shape(y)[0]), 0)
            return None
        X = reader._read_matrix(X)
        if isinstance(reader, StochasticEstimator):  # A polynomial may need float64.
            rows = reader._training_rows(X, None if X.dtype == dtype else dtype)
        else:
            rows = checked_rows(X, dtype)
        shard = Shard(rows, reader._read_targets(y, weights, rows.n_rows))
    counted = shard.targets.counted_rows()
    if not len(counted):
        return None
    return shard if len(counted) == len(shard) else shard.take(counted)


def _summarize(shard: Shard | None) -> Summary | None:
    if shard is None:
        return None
    rows, targets, weight = shard.rows, shard.targets, shard.targets.total_weight()
    shares = np.zeros(1) if targets.regression else targets.positive_shares()
    if targets.outputs == 1:  # 1 - share would lose a class of tiny weight.
        shares = np.array([targets.mean(targets.values <= 0), shares[0]])
    return Summary(rows.n_rows, rows.n_stored, rows.squares, rows.dtype, weight, weight * shares)


def _typical(draft: Any, summaries: Sequence[Summary]) -> Targets:
    weights = checked_weights([summary.weight for summary in summaries], len(summaries))
    require_weight(Targets(np.zeros(len(summaries)), weights))
    if not isinstance(draft, Classifier):
        return Targets(np.zeros(1), regression=True)
    total = sum(summary.weight for summary in summaries)
    shares = np.sum([summary.class_weights for summary in summaries], axis=0) / total
    if draft._multilabel_dtype:
        levels = np.unique(np.append(shares, [0, 1]))
        return Targets((shares >= levels[1:, None]).astype(np.uint8), np.diff(levels), len(shares))
    if np.count_nonzero(shares) < 2:
        raise ValueError("At least 2 classes are needed, but only 1 class has any weight.")
    if len(shares) == 2:
        return Targets(np.array([-1.0, 1.0]), shares)
    return Targets(np.arange(len(shares), dtype=np.float64), shares, len(shares))
