"""Chooses how to fit a kernel model. Coefficients come back for rows of X, with intercepts last."""

import threading
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import TypeVar

import numpy as np

from fastsgd.constants import DUAL_BUDGET, SDCA_SMOOTH, WORKING_ROWS
from fastsgd.core import sparse as sp
from fastsgd.core.constant import best_constant
from fastsgd.core.gram import Basis, Kernel, scale_gamma
from fastsgd.core.problem import Problem
from fastsgd.core.rows import Rows, unchecked_rows
from fastsgd.core.sums import RowSums
from fastsgd.core.targets import Targets
from fastsgd.models.expansion import Expansion
from fastsgd.solvers.dual.hardness import hardness
from fastsgd.solvers.exact.objective import ExactSettings, Objective, Step
from fastsgd.solvers.exact.outputs import SolveOne, separate_outputs, solve_outputs
from fastsgd.solvers.exact.solve import Solution, solve
from fastsgd.solvers.exact.stopping import StallTest
from fastsgd.solvers.kernel.cache import GramCache
from fastsgd.solvers.kernel.dual import DualAscent
from fastsgd.solvers.kernel.features import FeatureCache
from fastsgd.solvers.kernel.landmarks import Landmarks, span
from fastsgd.solvers.kernel.streamed import StreamedSums
from fastsgd.solvers.progress import Bar
from fastsgd.solvers.source import MemorySource

T = TypeVar("T")

MOST_COMPONENTS = 20_000  # Their factor alone takes 3 GB.
LARGEST_VALUE = 1e140  # Of the kernel: sums of its squares must stay finite.
MOST_FACTORED_LANDMARKS = 2048
RESOLVED = 1e-14  # The least alpha, over a typical k(x, x), at which the gap can be trusted.
FEW_CELLS = 100_000


@dataclass(frozen=True, slots=True)
class KernelSettings(ExactSettings):
    n_components: int | None = None
    cache_bytes: float = 0.0


@dataclass(frozen=True, slots=True)
class Task:
    kernel: Kernel
    problem: Problem
    settings: ExactSettings
    cache_bytes: float
    threads: int = 1

    def feature_type(self, cells: int) -> np.dtype:
        """Features of rbf are at most 1 long, so float32 moves a score by under 1e-7 |w|."""
        harmless = self.kernel.name == "rbf" and self.problem.penalty.l2 >= 1e-8
        single = harmless and self.settings.tol >= 1e-5 and cells > FEW_CELLS
        return np.dtype(np.float32 if single else np.float64)

    def objective(self, sums: RowSums, targets: Targets) -> Objective:
        loss, fit_intercept = self.problem.loss, self.problem.fit_intercept
        constant = best_constant(loss, targets, fit_intercept)
        return Objective(sums, self.problem.penalty, fit_intercept, constant)

    def solve_each(self, fit: SolveOne, targets: Targets) -> Solution:
        return solve_outputs(fit, targets, self.problem, self.settings.verbose, self.threads)


def fit_kernel(
    problem: Problem, function: Expansion, source: MemorySource, settings: KernelSettings
) -> tuple[Expansion, Solution]:
    """The function with its support vectors, and a solution with a coefficient for each."""
    rows, targets, kernel = source.batch.rows, source.batch.targets, function.kernel
    count = settings.n_components and min(settings.n_components, source.n_rows)
    if count and count > MOST_COMPONENTS:
        raise ValueError(
            f"n_components={settings.n_components} is above the limit of {MOST_COMPONENTS}. "
            "The exact model, n_components=None, needs less memory than that many landmarks."
        )
    if np.isnan(kernel.gamma):
        kernel = replace(kernel, gamma=scale_gamma(rows, targets))
    task = Task(kernel, problem, settings, settings.cache_bytes, source.threads)
    X, counted = rows.to_csr(), targets.counted_rows()
    diagonal = task.kernel.diagonal(X)[counted]
    if not (allowed := diagonal < LARGEST_VALUE).all():
        raise task.kernel.overflow(counted[allowed.argmin()])
    typical, l2 = float(np.median(diagonal)), task.problem.penalty.l2
    blurred = 0 < l2 < RESOLVED * typical
    numbers, solution = _fit(task, X, rows, targets, count, blurred)
    if blurred:
        solution.complaint = (
            f"The kernel's values are about {typical:.0e}, so against alpha={l2:g} rounding may "
            "hide structure that the optimum would use. Centre and scale X, or raise alpha."
        )
    kept = np.flatnonzero(solution.coefficients[:-1].any(axis=1))
    kept = kept[np.argsort(numbers[kept])]
    solution.coefficients = solution.coefficients[np.append(kept, -1)]
    return Expansion(kernel, X[numbers[kept]], numbers[kept], source.dense), solution


def _fit(
    task: Task,
    X: "sp.csr_array",
    rows: Rows,
    targets: Targets,
    n_components: int | None,
    blurred: bool,
) -> tuple[np.ndarray, Solution]:
    counted = targets.counted_rows()
    # Sorted rows would make poor landmarks, and poor working sets while all are equally urgent.
    order = np.random.default_rng(task.settings.seed).permutation(counted)
    if n_components is not None:
        landmarks = span(task.kernel, X[order[:n_components]], n_components)
        assert landmarks is not None
        if len(counted) < rows.n_rows:  # Rows without weight may overflow the kernel.
            rows, targets = unchecked_rows(X[counted]), targets.take(counted)
        return order[landmarks.numbers], _on_landmarks(task, landmarks, rows, targets)
    exact, targets = Exact(task, X[order]), targets.take(order)
    has_duals = task.problem.penalty.l2 and not task.problem.loss.joint
    # Rounding can make a Gram matrix of low rank indefinite, and the dual would then run away.
    if has_duals and not (blurred and exact.spanning):
        return order, exact.by_duals(targets)
    if exact.spanning is None:
        needs = "multi_class='multinomial'" if task.problem.penalty.l2 else "no penalty"
        raise ValueError(
            f"An exact kernel model with {needs} keeps a factor of the Gram matrix, which for "
            f"these {len(order)} rows is larger than cache_size={task.cache_bytes / 2**20:g} MiB. "
            "Set n_components, or raise cache_size."
        )
    return order[exact.spanning.numbers], _on_landmarks(task, exact.spanning, exact.rows, targets)


def _on_landmarks(task: Task, landmarks: Landmarks, rows: Rows, targets: Targets) -> Solution:
    basis, cells = landmarks.basis, rows.n_rows * landmarks.basis.count
    read, dtype, held = basis.read(rows), task.feature_type(cells), None
    if dtype.itemsize * cells <= task.cache_bytes:
        held = landmarks.all_features(read, dtype, task.threads)
    caches = _per_thread(task, targets, partial(FeatureCache, landmarks, read, dtype))

    def fit(own: Targets, _: np.ndarray, threads: int, bar: Bar) -> Solution:
        if held is None:
            sums: RowSums = StreamedSums(caches(), own, task.problem.loss, threads)
        else:
            sums = RowSums(held, own, task.problem.loss, threads)
        objective = task.objective(sums, own)
        narrow = own.outputs == 1 and _hessian_pays(objective, basis.count)
        return solve(replace(objective, narrow=narrow), basis.count, task.settings, bar=bar)

    solution = task.solve_each(fit, targets)
    solution.coefficients = landmarks.coefficients(solution.coefficients)
    return solution


def _hessian_pays(objective: Objective, width: int) -> bool:
    """It costs as much as dozens of passes, so an easy smooth problem is left to dual ascent."""
    loss = objective.sums.loss
    if not objective.l2:
        return True  # The features' scales span many digits, too many for conjugate gradients.
    direct = loss.quadratic or not loss.smooth
    return width <= MOST_FACTORED_LANDMARKS and (direct or hardness(objective) > SDCA_SMOOTH)


def _per_thread(task: Task, targets: Targets, make: Callable[[float], T]) -> Callable[[], T]:
    """One cache for each thread that fits classes, with an equal share of the bytes."""
    share = task.cache_bytes / min(task.threads, len(separate_outputs(task.problem, targets)))
    made = cache(lambda thread: make(share))
    return lambda: made(threading.get_ident())


class Exact:
    """What the problems of all classes share."""

    def __init__(self, task: Task, X: "sp.csr_array") -> None:
        self.task, self.X, self.rows = task, X, unchecked_rows(X)

    @cached_property
    def spanning(self) -> Landmarks | None:
        """Landmarks that lose nothing, if their factor fits in the cache."""
        return span(self.task.kernel, self.X, int(self.task.cache_bytes / 8 / self.rows.n_rows))

    def by_duals(self, targets: Targets) -> Solution:
        task, basis = self.task, Basis.of(self.task.kernel, self.X)
        caches = _per_thread(task, targets, partial(GramCache, basis, basis.read(self.rows)))

        def fit(own: Targets, _: np.ndarray, threads: int, bar: Bar) -> Solution:
            objective = task.objective(RowSums(self.rows, own, task.problem.loss, threads), own)
            steps = self._steps(DualAscent(objective, task.kernel, self.X, caches()))
            return solve(objective, basis.count, task.settings, bar=bar, given=("dual", steps))

        return task.solve_each(fit, targets)

    def _steps(self, ascent: DualAscent) -> Iterator[Step]:
        """Pairs crawl where the kernel's rank is low and its values large; Newton does not mind.

        At a high rank Newton is costly, and it is rather the working sets that undo each other.
        """
        step = yield from self._until_stalled(ascent)
        count = self.rows.n_rows
        has_room = 16 * count**2 * self.task.threads <= self.task.cache_bytes
        if ascent.size < count and has_room and not self._has_low_rank:
            ascent.resize(count)
            step = yield from self._until_stalled(ascent)
        if self.spanning is not None:
            quiet = replace(self.task, settings=replace(self.task.settings, verbose=0), threads=1)
            found = _on_landmarks(quiet, self.spanning, self.rows, ascent.data.targets)
            coefficients, value = np.zeros_like(step.coefficients), found.value
            coefficients[np.append(self.spanning.numbers, -1)] = found.coefficients
            if value <= step.value:
                yield Step(coefficients, value, bound=value / (1 + found.gap))
                return
        yield from ascent.iterate(self.task.settings)

    @cached_property
    def _has_low_rank(self) -> bool:
        return span(self.task.kernel, self.X, WORKING_ROWS) is not None

    def _until_stalled(self, ascent: DualAscent) -> Generator[Step, None, Step]:
        stall_test = StallTest(self.task.settings.tol, DUAL_BUDGET)
        for step in ascent.iterate(self.task.settings):
            yield step
            assert step.bound is not None
            gap = ascent.objective.relative(step.value - step.bound, step.value)
            if stall_test.stalled(step.value, gap):
                break
        return step
