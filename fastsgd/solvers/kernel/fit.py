"""Chooses how to fit a kernel model. Coefficients come back for rows of X, with intercepts last."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

from fastsgd.core.arrays import aligned_empty
from fastsgd.core.constant import best_constant
from fastsgd.core.kernels import Basis, Kernel
from fastsgd.core.losses import Loss
from fastsgd.core.regularizer import Regularizer
from fastsgd.core.rows import Rows, full_rows, unchecked_rows
from fastsgd.core.sums import LossSums, RowSums
from fastsgd.core.targets import Targets
from fastsgd.solvers.exact.loop import Report, Solution, solve
from fastsgd.solvers.exact.objective import Objective, Plan, Step
from fastsgd.solvers.exact.outputs import problems, solve_outputs, solve_rows
from fastsgd.solvers.exact.stopping import Watch
from fastsgd.solvers.kernel.cache import GramCache
from fastsgd.solvers.kernel.dual import DualAscent
from fastsgd.solvers.kernel.features import FeatureCache
from fastsgd.solvers.kernel.landmarks import Landmarks, span
from fastsgd.solvers.kernel.streamed import StreamedSums

T = TypeVar("T")

LARGEST_VALUE = 1e140  # Of the kernel: sums of its squares must stay finite.
FEW_CELLS = 100_000
DUAL_BUDGET = 40  # Iterations, in `Watch`'s sense.


@dataclass(frozen=True, slots=True)
class Task:
    kernel: Kernel
    loss: Loss
    regularizer: Regularizer
    fit_intercept: bool
    plan: Plan
    cache_bytes: float
    threads: int = 1

    def feature_type(self, cells: int) -> np.dtype:
        """Features of rbf are at most 1 long, so float32 moves a score by under 1e-7 |w|."""
        harmless = self.kernel.name == "rbf" and self.regularizer.penalty.l2 >= 1e-8
        single = harmless and self.plan.tol >= 1e-5 and cells > FEW_CELLS
        return np.dtype(np.float32 if single else np.float64)

    def objective(self, sums: LossSums, targets: Targets, narrow: bool = False) -> Objective:
        constant = best_constant(self.loss, targets, self.fit_intercept)
        return Objective(sums, self.regularizer, self.fit_intercept, *constant, narrow)


def fit_kernel(
    task: Task, rows: Rows, targets: Targets, n_components: int | None
) -> tuple[np.ndarray, Solution]:
    """The numbers of some rows, and a solution with a coefficient for each of them."""
    X, counted = rows.to_csr(), targets.counted_rows()
    if not (allowed := task.kernel.diagonal(X)[counted] < LARGEST_VALUE).all():
        raise task.kernel.overflow(counted[allowed.argmin()])
    # Sorted rows would make poor landmarks, and poor working sets while all are equally urgent.
    order = np.random.default_rng(task.plan.seed).permutation(counted)
    if n_components is not None:
        landmarks = span(task.kernel, X[order[:n_components]], n_components)
        assert landmarks is not None
        if len(counted) < rows.n_rows:  # Rows without weight may overflow the kernel.
            rows, targets = unchecked_rows(X[counted]), targets.take(counted)
        return order[landmarks.numbers], _on_landmarks(task, landmarks, rows, targets)
    exact, targets = Exact(task, X[order]), targets.take(order)
    if task.regularizer.penalty.l2 and task.loss.name != "multinomial":
        return order, exact.by_duals(targets)
    if exact.spanning is None:
        needs = "multi_class='multinomial'" if task.regularizer.penalty.l2 else "no penalty"
        raise ValueError(
            f"An exact kernel model with {needs} keeps a factor of the Gram matrix, which for "
            f"these {len(order)} rows is larger than cache_size={task.cache_bytes / 2**20:g} MiB. "
            "Set n_components, or raise cache_size."
        )
    return order[exact.spanning.numbers], _on_landmarks(task, exact.spanning, exact.rows, targets)


def _on_landmarks(task: Task, landmarks: Landmarks, rows: Rows, targets: Targets) -> Solution:
    basis, cells = landmarks.basis, rows.n_rows * landmarks.basis.count
    read, dtype = basis.read(rows), task.feature_type(cells)
    if (dtype.itemsize + 4) * cells <= task.cache_bytes:  # 4 for the column.
        features = aligned_empty((rows.n_rows, basis.count), dtype)

        def fill(start: int, stop: int) -> None:
            landmarks.features(read, np.arange(start, stop), features[start:stop])

        basis.map_blocks(fill, rows.n_rows, task.threads)
        solution = solve_rows(
            *(full_rows(features), targets, task.loss, task.regularizer),
            *(task.fit_intercept, task.plan, task.threads),
        )
    else:
        caches = _per_thread(task, targets, partial(FeatureCache, landmarks, read, dtype))

        def fit(own: Targets, _: np.ndarray, threads: int, report: Report) -> Solution:
            sums = StreamedSums(caches(), own, task.loss, threads)
            objective = task.objective(sums, own, narrow=own.outputs == 1)
            return solve(objective, basis.count, task.plan, report=report)

        solution = solve_outputs(
            fit, targets, task.loss, task.regularizer, task.fit_intercept, task.plan, task.threads
        )
    solution.coefficients = landmarks.coefficients(solution.coefficients)
    return solution


def _per_thread(task: Task, targets: Targets, make: Callable[[float], T]) -> Callable[[], T]:
    """One cache for each thread that fits classes, with an equal share of the bytes."""
    share = task.cache_bytes / min(task.threads, problems(targets, task.loss))
    made = cache(lambda thread: make(share))
    return lambda: made(threading.get_ident())


class Exact:
    """What the problems of all classes share."""

    def __init__(self, task: Task, X: sp.csr_array) -> None:
        self.task, self.X, self.rows = task, X, unchecked_rows(X)

    @cached_property
    def spanning(self) -> Landmarks | None:
        """Landmarks that lose nothing, if their factor fits in the cache."""
        return span(self.task.kernel, self.X, int(self.task.cache_bytes / 8 / self.rows.n_rows))

    def by_duals(self, targets: Targets) -> Solution:
        task, basis = self.task, Basis.of(self.task.kernel, self.X)
        caches = _per_thread(task, targets, partial(GramCache, basis, basis.read(self.rows)))

        def fit(own: Targets, _: np.ndarray, threads: int, report: Report) -> Solution:
            objective = task.objective(RowSums(self.rows, own, task.loss, threads), own)
            steps = self._steps(DualAscent(objective, task.kernel, self.X, caches()))
            return solve(objective, basis.count, task.plan, report=report, given=("dual", steps))

        return solve_outputs(
            fit, targets, task.loss, task.regularizer, task.fit_intercept, task.plan, task.threads
        )

    def _steps(self, ascent: DualAscent) -> Iterator[Step]:
        """Pairs crawl where the kernel's rank is low and its values large; Newton does not mind."""
        watch, steps = Watch(self.task.plan.tol, DUAL_BUDGET), ascent.iterate(self.task.plan)
        for step in steps:
            yield step
            assert step.bound is not None
            gap = ascent.objective.relative(step.value - step.bound, step.value)
            if watch.stalled(step.value, gap):
                break
        if self.spanning is not None:
            quiet = replace(self.task, plan=replace(self.task.plan, verbose=0), threads=1)
            found = _on_landmarks(quiet, self.spanning, self.rows, ascent.data.targets)
            coefficients, value = np.zeros_like(step.coefficients), found.values[-1]
            coefficients[np.append(self.spanning.numbers, -1)] = found.coefficients
            if value <= step.value:
                yield Step(coefficients, value, bound=value / (1 + found.gap))
                return
        yield from steps
