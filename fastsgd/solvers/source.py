"""Where solvers get their rows, and the source for rows in memory."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator
from dataclasses import replace
from functools import cached_property
from operator import add
from typing import NamedTuple, Protocol, TypeVar

import numpy as np

from fastsgd.core.centering import sample_of
from fastsgd.core.constant import Constant, best_constant
from fastsgd.core.loss import Loss
from fastsgd.core.problem import Problem
from fastsgd.core.rows import Rows, compressed
from fastsgd.core.statistics import Statistics, row_totals, target_scales
from fastsgd.core.sums import LossSums, RowSums
from fastsgd.core.targets import Batch, Targets
from fastsgd.core.transposed import Transposed
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.order import epoch_orders, hold_out
from fastsgd.solvers.sgd.learner import Learner, Tally
from fastsgd.solvers.sgd.replicas import Advance, Replicas
from fastsgd.solvers.sgd.settings import SGDSettings

T = TypeVar("T")


class Position(NamedTuple):
    epochs: int = 0  # Whole ones.
    offset: int = 0  # Into the next, in a unit of the source's choosing.


Segments = Generator[tuple[Position, Tally], None, None]


class Calibration(NamedTuple):
    """What SGD needs to know of the rows before its first step."""

    statistics: Statistics
    constant: Constant
    sample: Rows | None  # To find centres from, if the learner can centre.

    @classmethod
    def of(
        cls, problem: Problem, totals: Statistics, targets: Targets, sample: Rows | None
    ) -> "Calibration":
        loss, n_rows = problem.loss, totals["rows"]
        constant = best_constant(loss, targets, problem.fit_intercept, n_rows=n_rows)
        scales = target_scales(targets, loss, float(constant.scores[0]))
        return cls(totals | scales, constant, sample)


class Trainee(Candidate, Protocol):
    """What the epochs use of a `Learner`, or of what stands for one on a cluster."""

    def penalty(self, threads: int = 1) -> float: ...
    def slow_down(self) -> bool: ...
    def finished(self) -> Learner: ...


class Batches(ABC):
    """Checked rows. Solvers never see them, so they may lie on a disk or on other machines."""

    @abstractmethod
    def fold(self, measure: Callable[[Batch], T], combine: Callable[[T, T], T] = add) -> T:
        """The measures of all the batches, combined."""

    def fold_with(
        self,
        candidate: Candidate,
        measure: Callable[[Batch, Candidate], T],
        combine: Callable[[T, T], T] = add,
    ) -> T:
        """The same for a model in training, which may have to travel to the rows."""
        return self.fold(lambda batch: measure(batch, candidate), combine)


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
        self, learner: Trainee, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        """Train without end, and pause after each epoch, or part of one.

        Gives the position reached and the tally since the last. At a pause the learner holds all
        that has been learned, and the caller may read it or slow it down.
        """

    def constant(self, problem: Problem, own: Targets) -> Constant:
        return best_constant(problem.loss, own, problem.fit_intercept)

    def adopt(self, learner: Learner, blank: bool) -> Trainee:
        """What stands for a learner while it trains. `blank` says that its weights are all 0."""
        return learner


class SummedSource(Source):
    """One whose sums over all rows are quick enough for the exact solvers."""

    n_stored: int
    squares: float
    local: bool  # Whether the rows are in this process.

    @abstractmethod
    def sums(self, loss: Loss, own: Targets, kept: np.ndarray, threads: int) -> LossSums:
        """Of the problem of the `kept` outputs, for which `typical` has become `own`."""


class MemorySource(SummedSource):
    """A segment is a whole epoch, and the first one comes first."""

    local = True

    def __init__(
        self, batch: Batch, threads: int = 1, dense: bool = False, columns: Transposed | None = None
    ) -> None:
        """`dense` says that the user's X was. `columns` are those of the same rows, to share."""
        self.batch, self.threads, self.typical, rows = batch, threads, batch.targets, batch.rows
        self.n_rows, self.n_columns, self.dtype = len(batch.counted), rows.n_columns, rows.dtype
        self.n_stored, self.squares = rows.n_stored, rows.squares
        self.dense, self.columns = dense, columns or Transposed(rows)

    def of_rows(self, counted: np.ndarray, threads: int | None = None) -> "MemorySource":
        """Some of the rows. The others stay in place with no weight."""
        batch = self.batch.of_rows(counted)
        batch = replace(batch, targets=batch.masked_targets())
        return MemorySource(batch, threads or self.threads, self.dense, self.columns)

    @cached_property
    def totals(self) -> Statistics:
        return row_totals(self.batch)

    def compressed(self) -> "MemorySource":
        """The same without stored zeros, which only dual ascent and scoring can pass over."""
        rows = compressed(self.batch.rows)
        if rows is self.batch.rows:
            return self
        return MemorySource(replace(self.batch, rows=rows), self.threads, self.dense)

    def fold(self, measure: Callable[[Batch], T], combine: Callable[[T, T], T] = add) -> T:
        return measure(self.batch)

    def split(self, fraction: float, seed: int) -> tuple["MemorySource", "MemorySource"]:
        kept, held = hold_out(self.batch, fraction, seed)
        return MemorySource(kept, self.threads), MemorySource(held, self.threads, self.dense)

    def calibrate(self, learner: Learner) -> Calibration:
        batch, sample = self.batch, sample_of(self.batch) if learner.can_center else None
        totals = learner.row_totals(batch)
        return Calibration.of(learner.problem, totals, batch.counted_targets(), sample)

    def segments(
        self, learner: Trainee, settings: SGDSettings, start: Position, advance: Advance
    ) -> Segments:
        assert start == Position() and isinstance(learner, Learner)
        batch, replicas = self.batch, Replicas(learner, self.n_rows, self.threads)
        orders = epoch_orders(batch.counted, settings.sampling, settings.seed)
        for number, order in enumerate(orders, 1):
            yield Position(number), replicas.run(batch.of_rows(order), advance, replicas.merges)

    def sums(self, loss: Loss, own: Targets, kept: np.ndarray, threads: int) -> RowSums:
        return RowSums(self.batch.rows, own, loss, threads, self.columns)
