"""Where solvers get their rows, and the source for rows in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable
from dataclasses import replace
from functools import cached_property, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np

from fastsgd.core.centering import sample_of
from fastsgd.core.constant import best_constant
from fastsgd.core.loss import Loss
from fastsgd.core.problem import Problem
from fastsgd.core.rows import Rows, compressed
from fastsgd.core.statistics import Statistics, row_totals, target_scales
from fastsgd.core.sums import LossSums, RowSums
from fastsgd.core.targets import Batch, Targets
from fastsgd.core.transposed import Transposed
from fastsgd.models.model import Model
from fastsgd.solvers.order import epoch_orders, hold_out
from fastsgd.solvers.sgd.learner import Learner, Tally
from fastsgd.solvers.sgd.replicas import Advance, Replicas
from fastsgd.solvers.sgd.settings import SGDSettings

Measure = Callable[[Batch, Any], Any]  # Of a batch, and of a learner or None.


class Position(NamedTuple):
    epochs: int = 0  # Whole ones.
    offset: int = 0  # Into the next, in a unit of the source's choosing.


Segments = Generator[tuple[Position, Tally], None, None]


class Calibration(NamedTuple):
    """What SGD needs to know of the rows before its first step."""

    statistics: Statistics
    constant: np.ndarray  # The best constant scores, and their loss.
    constant_loss: float
    sample: Rows | None  # To find centres from, if the learner can centre.

    @classmethod
    def of(
        cls, problem: Problem, totals: Statistics, targets: Targets, sample: Rows | None
    ) -> "Calibration":
        loss, n_rows = problem.loss, totals["rows"]
        constant, value = best_constant(loss, targets, problem.fit_intercept, n_rows=n_rows)
        scales = target_scales(targets, loss, float(constant[0]))
        return cls(totals | scales, constant, value, sample)


class Batches(ABC):
    """Checked rows. Solvers never see them, so they may lie on a disk or on other machines."""

    judge: Callable[[Model], float] | None = None  # Scores a model on them, in the user's way.

    @abstractmethod
    def fold(self, measure: Measure, learner: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        """The measures of all the batches, combined."""


class Source(Batches):
    """Rows to train on."""

    n_rows: int  # That an epoch visits.
    n_columns: int
    dtype: np.dtype
    threads: int
    typical: Targets  # All the targets, or a few that stand for them.

    @abstractmethod
    def split(self, fraction: float, seed: int) -> tuple["Source", Batches]:
        """The rows to train on, and those held out."""

    @abstractmethod
    def calibrate(self, learner: Learner) -> Calibration: ...

    @abstractmethod
    def segments(
        self, learner: Any, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        """Train without end, and pause after each epoch, or part of one.

        Gives the position reached and the tally since the last. At a pause the learner holds all
        that has been learned, and the caller may read it or slow it down.
        """

    def adopt(self, learner: Learner, blank: bool) -> Any:
        """What stands for a learner while it trains. `blank` says that its weights are all 0."""
        return learner

    def collect(self, adopted: Any) -> Learner:
        return adopted


class SummedSource(Source):
    """One whose sums over all rows are quick enough for the exact solvers."""

    n_stored: int
    squares: float
    local: bool  # Whether the rows are in this process.

    @abstractmethod
    def sums(self, loss: Loss, own: Targets, kept: np.ndarray, threads: int) -> LossSums:
        """Of the problem of the `kept` outputs, for which `typical` has become `own`."""

    def constant(self, problem: Problem, own: Targets) -> tuple[np.ndarray, float]:
        return best_constant(problem.loss, own, problem.fit_intercept)


def fold_over(batches: Iterable[Batch], measure: Measure, learner: Any, combine: Any) -> Any:
    return reduce(combine, (measure(batch, learner) for batch in batches))


class MemorySource(SummedSource):
    """A segment is a whole epoch, and the first one comes first."""

    local = True
    on_path = False  # Whether it keeps the `duals` of one fit for the next.
    duals: np.ndarray | None = None

    def __init__(self, batch: Batch, threads: int = 1, dense: bool = False) -> None:
        self.dense = dense  # Whether the user's X was.
        self.batch, self.threads, self.typical, rows = batch, threads, batch.targets, batch.rows
        self.n_rows, self.n_columns, self.dtype = len(batch.counted), rows.n_columns, rows.dtype
        self.n_stored, self.squares = rows.n_stored, rows.squares

    def of_rows(self, counted: np.ndarray, threads: int | None = None) -> "MemorySource":
        """Some of the rows, for one fit after another. The others stay in place with no weight."""
        batch = self.batch.of_rows(counted)
        part = MemorySource(replace(batch, targets=batch.masked_targets()), threads or self.threads)
        part.dense, part.on_path = self.dense, True
        if len(batch.rows.columns) == batch.rows.n_stored:
            vars(part)["_transposed"] = self._transposed
        return part

    @cached_property
    def totals(self) -> Statistics:
        return row_totals(self.batch)

    def compressed(self) -> "MemorySource":
        """The same without stored zeros, which only dual ascent and scoring can pass over."""
        rows = compressed(self.batch.rows)
        if rows is self.batch.rows:
            return self
        return MemorySource(replace(self.batch, rows=rows), self.threads, self.dense)

    def fold(self, measure: Measure, learner: Any, combine: Callable[[Any, Any], Any] = add) -> Any:
        return measure(self.batch, learner)

    def split(self, fraction: float, seed: int) -> tuple["MemorySource", "MemorySource"]:
        kept, held = hold_out(self.batch, fraction, seed)
        return MemorySource(kept, self.threads), MemorySource(held, self.threads, self.dense)

    def calibrate(self, learner: Learner) -> Calibration:
        batch, sample = self.batch, sample_of(self.batch) if learner.can_center else None
        totals = learner.row_totals(batch)
        return Calibration.of(learner.problem, totals, batch.counted_targets(), sample)

    def segments(
        self, learner: Learner, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        assert start == Position()
        batch, replicas = self.batch, Replicas(learner, self.n_rows, self.threads)
        orders = epoch_orders(batch.counted, settings.sampling, settings.seed)
        for number, order in enumerate(orders, 1):
            yield Position(number), replicas.run(batch.of_rows(order), advance, replicas.merges)

    def sums(self, loss: Loss, own: Targets, kept: np.ndarray, threads: int) -> RowSums:
        return RowSums(self.batch.rows, own, loss, threads, self._transposed)

    @cached_property
    def _transposed(self) -> Transposed:
        return Transposed(self.batch.rows)
