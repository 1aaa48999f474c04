"""`train --init` and `train --online`, which learn by `partial_fit`."""

import warnings
from argparse import Namespace
from collections.abc import Callable, Iterable
from dataclasses import replace
from time import monotonic
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from fastsgd.cli.data import Batch, Trained, require_rows
from fastsgd.cli.feed import joined, open_feed, resized
from fastsgd.cli.output import counted, tell
from fastsgd.cli.signals import undisturbed
from fastsgd.estimators.attributes import fitted_of, install
from fastsgd.solvers.progress import progress_bar

BATCH_ROWS = 1000  # A new model that cannot grow takes its classes and width from this many.
REPORT_SECONDS = 60


def learn(
    encoder: Any, estimator: Any, arguments: Namespace, save: Callable[[str], None]
) -> Trained:
    """`save` writes the estimator as it then is to a path."""
    feed = open_feed(encoder, estimator, arguments)
    student, ended = _Student(estimator, arguments.online, feed.zero_based), None
    if arguments.online:
        ended = _Follower(student, arguments, save).follow(feed.batches())
    elif parts := list(feed.batches()):
        student.repeat(joined(parts), arguments.epochs or 1)
    if ended and not student.n_rows:
        raise ended
    require_rows(student.n_rows, arguments.data)
    student.publish()
    facts = {"iterations": arguments.epochs or 1, "progressive_loss": student.loss, **feed.report()}
    validation = feed.validation(arguments.valid) if arguments.valid else None
    return Trained(student.n_rows, validation, encoder, facts, ended)


class _Student:
    """Trains a stand-in, so that the estimator keeps its parameters and its columns' names."""

    def __init__(self, estimator: Any, in_order: bool, zero_based: bool | None) -> None:
        self._estimator, fitted = estimator, fitted_of(estimator)
        self._schema = replace(fitted.schema, zero_based=zero_based)
        self.model = clone(estimator).set_params(verbose=0)
        if in_order:
            self.model.set_params(shuffle=False, sampling="permutation")
        install(self.model, replace(fitted, schema=replace(fitted.schema, names=None)))
        self.grows = getattr(estimator, "grow", False)
        self.n_rows, self.total_loss, self.total_weight = 0, 0.0, 0.0

    @property
    def has_begun(self) -> bool:
        return self.model.__sklearn_is_fitted__()

    @property
    def loss(self) -> float | None:
        return self.total_loss / self.total_weight if self.total_weight else None

    def take(self, rows: Batch) -> None:
        """Rows that it has not seen before, so that their loss is a fair one."""
        declares = is_classifier(self.model) and not (self.has_begun or self.grows)
        classes = {"classes": np.unique(rows.data.y)} if declares else {}
        with undisturbed():
            self.model.partial_fit(rows.X, rows.data.y, **rows.keywords, **classes)
            self.n_rows += rows.n_rows
            weights = rows.data.sample_weight
            if weight := rows.n_rows if weights is None else float(weights.sum()):
                self.total_loss += weight * self.model.progressive_loss_
                self.total_weight += weight

    def repeat(self, rows: Batch, epochs: int) -> None:
        with progress_bar(self._estimator.verbose, epochs * rows.n_rows, "rows") as bar:
            for epoch in range(epochs):
                self.model.partial_fit(rows.X, rows.data.y, **rows.keywords)
                if not epoch:
                    self.n_rows, self.total_weight = rows.n_rows, 1.0
                    self.total_loss = self.model.progressive_loss_
                bar.update(rows.n_rows)

    def publish(self) -> None:
        fitted = fitted_of(self.model)
        width = fitted.schema.n_features
        names = self._schema.names if width == self._schema.n_features else None
        schema = replace(self._schema, n_features=width, names=names)
        install(self._estimator, replace(fitted, schema=schema))


class _Follower:
    """Learns rows as they come, and tells how it goes."""

    def __init__(
        self, student: _Student, arguments: Namespace, save: Callable[[str], None]
    ) -> None:
        self._student, self._arguments, self._save = student, arguments, save
        self._held: list[Batch] = []
        self._n_held, self._labels = 0, set[Any]()
        self._told = 0, 0.0, 0.0  # The rows, their loss and their weight at the last report.
        self._told_at = self._saved_at = monotonic()

    def follow(self, batches: Iterable[Batch]) -> KeyboardInterrupt | None:
        """Gives the signal that ended it, if one did."""
        ended = None
        try:
            for rows in batches:
                self._offer(rows)
        except KeyboardInterrupt as signal:
            ended = signal
        except Exception:
            self._checkpoint()
            raise
        if self._held and not (ended and self._lacks_a_class()):
            self._begin()
        self._tell()
        return ended

    def _offer(self, rows: Batch) -> None:
        student = self._student
        if not student.has_begun:
            with undisturbed():
                self._held.append(rows)
                self._n_held += rows.n_rows
                self._labels.update(np.unique(rows.data.y)[:2].tolist())
            if (student.grows or self._n_held >= BATCH_ROWS) and not self._lacks_a_class():
                self._begin()
            return
        rows = rows if student.grows else self._fitted_to_width(rows)
        for start in range(0, rows.n_rows, BATCH_ROWS):
            part = slice(start, start + BATCH_ROWS)
            student.take(Batch(rows.X[part], rows.data.take(part)))
            self._keep_up()

    def _lacks_a_class(self) -> bool:
        return is_classifier(self._student.model) and len(self._labels) < 2

    def _begin(self) -> None:
        with undisturbed():
            rows, self._held = joined(self._held), []
            self._student.take(rows)
        self._keep_up()

    def _fitted_to_width(self, rows: Batch) -> Batch:
        width = self._student.model.n_features_in_
        if rows.X.shape[1] > width and self._arguments.init is None:
            raise ValueError(
                f"A row has more than the {width:,} columns with which the model began, and this "
                "model cannot grow. Give the width with --n-features."
            )
        if rows.X.shape[1] > width:
            warnings.warn(f"Ignoring the columns past the model's {width:,}.", stacklevel=1)
        return resized(rows, width)

    def _keep_up(self) -> None:
        doubled = self._student.n_rows >= max(2 * self._told[0], BATCH_ROWS)
        if doubled or monotonic() - self._told_at > REPORT_SECONDS:
            self._tell()
        if monotonic() - self._saved_at > REPORT_SECONDS:
            self._checkpoint()

    def _tell(self) -> None:
        student, (n_rows, loss, weight) = self._student, self._told
        if student.total_weight > weight and not self._arguments.json:
            recent = (student.total_loss - loss) / (student.total_weight - weight)
            tell(
                f"{counted(student.n_rows, 'row')}: progressive loss {student.loss:.4g}"
                + f", and {recent:.4g} on the last {student.n_rows - n_rows:,}" * bool(n_rows)
            )
        self._told = student.n_rows, student.total_loss, student.total_weight
        self._told_at = monotonic()

    def _checkpoint(self) -> None:
        if self._arguments.checkpoint and self._student.n_rows:
            self._student.publish()
            self._save(self._arguments.checkpoint)
        self._saved_at = monotonic()
