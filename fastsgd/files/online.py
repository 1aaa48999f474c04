"""Going on from a saved model, and learning rows as they come. Both work by `partial_fit`."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from time import monotonic
from typing import NamedTuple

import numpy as np

from fastsgd.core.signals import undisturbed
from fastsgd.files.batch import Batch, require_rows, stacked
from fastsgd.files.feeds import Feed
from fastsgd.files.training import Trained
from fastsgd.fitting.dataset import MemoryData
from fastsgd.fitting.partial import partial_fit
from fastsgd.fitting.recipes import Stochastic
from fastsgd.fitting.saved import Saved
from fastsgd.fitting.settings import new_job
from fastsgd.solvers.progress import progress_bar

BATCH_ROWS = 1000  # A new model that cannot grow takes its classes and width from this many.
REPORT_SECONDS = 60


class Progress(NamedTuple):
    """The rows so far, and the sum of their losses, each from before the row was learnt."""

    n_rows: int = 0
    total_loss: float = 0.0
    total_weight: float = 0.0

    @property
    def loss(self) -> float | None:
        return self.total_loss / self.total_weight if self.total_weight else None

    def since(self, earlier: "Progress") -> "Progress":
        return Progress(
            self.n_rows - earlier.n_rows,
            self.total_loss - earlier.total_loss,
            self.total_weight - earlier.total_weight,
        )


class Learnt(NamedTuple):
    trained: Trained
    progressive_loss: float | None
    ended: KeyboardInterrupt | None = None  # The signal that cut it short.


Report = Callable[[Progress, Progress], None]  # Of all the rows, and of those since the last.


def go_on(saved: Saved, feed: Feed, epochs: int, verbose: int) -> Learnt:
    """Loads the rows, and makes so many passes."""
    student, parts = _Student(saved, feed, in_order=False), list(feed.batches())
    require_rows(len(parts), feed.names)
    rows = _joined(parts)
    with progress_bar(verbose, epochs * rows.n_rows, "rows") as bar:
        for epoch in range(epochs):
            student.learn(rows, unseen=not epoch)
            bar.update(rows.n_rows)
    return student.result()


def follow(saved: Saved, feed: Feed, checkpoint: str | None, report: Report | None) -> Learnt:
    """Learns the rows in their order, and keeps none. `saved` need not be fitted."""
    student = _Student(saved, feed, in_order=True)
    ended = _Follower(student, checkpoint, report).follow(feed)
    if ended and not student.progress.n_rows:
        raise ended
    return student.result(ended)


def _joined(parts: list[Batch]) -> Batch:
    """As wide as the last, since a width only grows."""
    return stacked((part.resized(parts[-1].X.shape[1]) for part in parts), ())


class _Student:
    """The saved model keeps its parameters and its columns' names, which the batches lack."""

    def __init__(self, saved: Saved, feed: Feed, in_order: bool) -> None:
        assert isinstance(saved.recipe, Stochastic)
        recipe = replace(saved.recipe, verbose=0)
        if in_order:
            recipe = replace(recipe, shuffle=False, sampling="permutation")
        self.job, self._saved, self._feed = new_job(recipe), saved, feed
        self.fitted, self.progress = (
            replace(saved.fitted, schema=replace(saved.fitted.schema, names=None)),
            Progress(),
        )
        self.is_new = not saved.fitted.can_predict

    def learn(self, rows: Batch, unseen: bool = True) -> None:
        """Only rows that it has not seen before have a fair loss."""
        job = replace(self.job, earlier=self.fitted)
        declares = not (job.regression or job.grow or self.fitted.can_predict)
        self.fitted = partial_fit(
            job, MemoryData(*rows), np.unique(rows.data.y) if declares else None
        )
        if unseen:
            (n_rows, loss, total), weights = self.progress, rows.data.sample_weight
            weight = rows.n_rows if weights is None else float(weights.sum())
            loss += weight and weight * (self.fitted.training.progressive_loss or 0.0)
            self.progress = Progress(n_rows + rows.n_rows, loss, total + weight)

    def saved(self) -> Saved:
        first, width = self._saved.fitted.schema, self.fitted.schema.n_features
        names = first.names if width == first.n_features else None
        schema = replace(first, n_features=width, names=names, zero_based=self._feed.zero_based)
        return self._saved._replace(fitted=replace(self.fitted, schema=schema))

    def result(self, ended: KeyboardInterrupt | None = None) -> Learnt:
        require_rows(n_rows := self.progress.n_rows, self._feed.names)
        saved = self.saved()
        trained = Trained(saved, n_rows, self._feed.validation(saved.fitted))
        return Learnt(trained, self.progress.loss, ended)


class _Follower:
    """Holds the first rows back until a new model can begin, and reports as it goes."""

    def __init__(self, student: _Student, checkpoint: str | None, report: Report | None) -> None:
        self._student, self._checkpoint, self._report = student, checkpoint, report
        self._held: list[Batch] = []
        self._n_held, self._labels, self._told = 0, set[object](), Progress()
        self._told_at = self._saved_at = monotonic()

    def follow(self, feed: Feed) -> KeyboardInterrupt | None:
        """Gives the signal that ended it, if one did."""
        ended = None
        try:
            for rows in feed.batches():
                self._offer(rows)
        except KeyboardInterrupt as signal:
            ended = signal
        except Exception:
            self._save()
            raise
        if self._held and not (ended and self._lacks_a_class()):
            self._begin()
        self._tell()
        return ended

    def _offer(self, rows: Batch) -> None:
        student, grows = self._student, self._student.job.grow
        if not student.fitted.can_predict:
            with undisturbed():
                self._held.append(rows)
                self._n_held += rows.n_rows
                self._labels.update(np.unique(rows.data.y)[:2].tolist())
            if (grows or self._n_held >= BATCH_ROWS) and not self._lacks_a_class():
                self._begin()
            return
        for piece in (rows if grows else self._fitted_to_width(rows)).pieces(BATCH_ROWS):
            with undisturbed():
                student.learn(piece)
            self._keep_up()

    def _lacks_a_class(self) -> bool:
        return not self._student.job.regression and len(self._labels) < 2

    def _begin(self) -> None:
        with undisturbed():
            rows, self._held = _joined(self._held), []
            self._student.learn(rows)
        self._keep_up()

    def _fitted_to_width(self, rows: Batch) -> Batch:
        width = self._student.fitted.schema.n_features
        if rows.X.shape[1] > width and self._student.is_new:
            raise ValueError(
                f"A row has more than the {width:,} columns with which the model began, and this "
                "model cannot grow. Give the width with --n-features."
            )
        if rows.X.shape[1] > width:
            warnings.warn(f"Ignoring the columns past the model's {width:,}.", stacklevel=1)
        return rows.resized(width)

    def _keep_up(self) -> None:
        doubled = self._student.progress.n_rows >= max(2 * self._told.n_rows, BATCH_ROWS)
        if doubled or monotonic() - self._told_at > REPORT_SECONDS:
            self._tell()
        if monotonic() - self._saved_at > REPORT_SECONDS:
            self._save()

    def _tell(self) -> None:
        progress = self._student.progress
        if self._report and (recent := progress.since(self._told)).total_weight > 0:
            self._report(progress, recent)
        self._told, self._told_at = progress, monotonic()

    def _save(self) -> None:
        if self._checkpoint and self._student.progress.n_rows:
            self._student.saved().save(self._checkpoint)
        self._saved_at = monotonic()
