"""alpha="auto": a walk from strong penalties to weak ones, which stops once past the best score."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Generic, NamedTuple

import numpy as np

from fastsgd import constants
from fastsgd.core.problem import Problem
from fastsgd.core.rows import Rows
from fastsgd.core.sparse_weights import as_type
from fastsgd.core.threads import run_together
from fastsgd.fitting.folds import Fold, folds_of
from fastsgd.fitting.job import Job
from fastsgd.fitting.judges import Judge, T, judge_of
from fastsgd.fitting.reader import Reader
from fastsgd.fitting.solve import solve
from fastsgd.fitting.warning import warn
from fastsgd.models.linear import Linear
from fastsgd.solvers.exact.objective import ExactSettings
from fastsgd.solvers.loop import History
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.sgd.adaptive import AdaptiveSGD
from fastsgd.solvers.sgd.settings import SGDSettings, StepRule
from fastsgd.solvers.source import Batches, Calibration, MemorySource, Source
from fastsgd.solvers.task import Start


class Choice(NamedTuple):
    job: Job  # At the chosen alpha.
    scores: History | None = None  # Of all the alphas, the strongest first.
    start: Start | None = None  # The first fold's fit at that alpha, for the last to go on from.


class _Path(Generic[T]):
    """Rough fits of every fold at one alpha after another, each going on from the last."""

    def __init__(self, reader: Reader, folds: Sequence[Fold], judge: Judge[T]) -> None:
        self.reader, self.folds, self.judge = reader, folds, judge
        self.starts = [Start()] * len(folds)
        self.objective = math.nan  # That the first fold has just reached.

    def score(self, job: Job) -> float:
        count, workers = len(self.folds), min(job.threads, len(self.folds))

        def share(worker: int) -> list[T]:
            return [self._measure(job, k) for k in range(worker, count, workers)]

        shares = run_together([partial(share, worker) for worker in range(workers)])
        return self.judge.conclude([shares[k % workers][k // workers] for k in range(count)])

    def _measure(self, job: Job, k: int) -> T:
        (training, held), start = self.folds[k], self.starts[k]
        outcome = solve(job, self.reader, training, held if job.stops_early else None, start)
        if not k:
            self.objective = outcome.history["objective"][-1]
        # Factors collapse under a strong penalty, and a polynomial saves no epochs by going on.
        if isinstance((model := outcome.model).function, Linear):
            self.starts[k] = replace(outcome.warm_start, optional=True)
            model = replace(model, weights=as_type(model.held(), training.dtype))
        return self.judge.measure(job, k, model)


def search_alpha(job: Job, reader: Reader, source: Source, held: Batches | None) -> Choice:
    problem = job.criterion.problem(reader.labels.outputs)
    if isinstance(job.settings, SGDSettings):
        job = replace(job, settings=replace(job.settings, searched=True))
    folds, rough = folds_of(source, held, job.cv, job.settings.seed), _rough(job)
    path = _Path(reader, folds, judge_of(job, reader, folds))  # type: ignore[misc]
    found = folds[0][0].calibrate(AdaptiveSGD(problem, StepRule(), Linear(1), source.dtype))
    pivot, lowest = _range(problem, found, source.n_columns)
    scores: dict[int, float] = {}
    gains: dict[int, float] = {}  # Over the best constant, as a share of the objective.
    start: Start | None = None
    goes_on = _goes_on(job, source, problem)

    def attempt(step: int) -> None:
        nonlocal start
        alpha = pivot * constants.SEARCH_RATIO**step
        scores[step] = path.score(_sharpened(rough, gains.get(step + 1, 1.0)).at(alpha))
        gains[step] = found.constant.loss / (path.objective or 1e-300) - 1
        if goes_on and step == best():
            start = path.starts[0]
        bar.set_postfix({"alpha": alpha, "score": scores[step]}, refresh=False)
        bar.update()

    def best() -> int:
        return max(scores, key=lambda step: np.nan_to_num(scores[step], nan=-np.inf))

    first, span = constants.SEARCH_START, constants.SEARCH_SPAN
    with progress_bar(job.settings.verbose, None, "alphas") as bar:
        for step in range(first, lowest - span - 1, -1):
            attempt(step)
            # A strong penalty leaves the score flat, which says nothing of weaker ones.
            if step <= lowest and _is_past(scores, best(), step):
                break
        if best() == first:
            path.starts = [Start()] * len(folds)
        while best() == max(scores) < span:
            attempt(best() + 1)
    steps, alpha = sorted(scores, reverse=True), pivot * constants.SEARCH_RATIO ** best()
    if math.isnan(scores[best()]):
        raise ValueError("Every alpha scored NaN on the held-out rows. Use other folds or scoring.")
    if best() in (span, lowest - span):
        end, cause = ("strongest", "X may say little about y") if best() == span else _WEAKEST
        warn(f"The best alpha, {alpha:.3g}, is the {end} at the end of the range: {cause}.")
    alphas = [pivot * constants.SEARCH_RATIO**step for step in steps]
    table = {"alpha": alphas, "score": [scores[step] for step in steps]}
    return Choice(_sharpened(job, gains[best()]).at(alpha), table, start)


_WEAKEST = "weakest", "this data may need no penalty"


def _goes_on(job: Job, source: Source, problem: Problem) -> bool:
    """If the last fit aims at a gap, wherever it starts, and one more model is cheap to keep."""
    by_gap = isinstance(job.settings, SGDSettings) and job.planned and job.settings.gap is not None
    if not (by_gap and isinstance(source, MemorySource)):
        return False
    return source.n_columns * problem.outputs <= source.totals["nonzeros"]


def _is_past(scores: dict[int, float], best: int, step: int) -> bool:
    """At the peak, after two steps with next to no gain, or after one with a clear loss."""
    if best == step <= max(scores) - 2 and _has_peaked(scores, step):
        return True
    if all(scores[place] > scores[place + 1] for place in range(step, max(scores))):
        return False  # Gains that never fail are no noise, however small.
    spread = scores[best] - min(scores.values())
    flat = scores[best] - constants.FLAT_GAIN * spread
    earlier = any(score >= flat for place, score in scores.items() if place >= step + 2)
    return earlier or scores[best] - scores[step] > constants.CLEAR_LOSS * spread


def _has_peaked(scores: dict[int, float], step: int) -> bool:
    """By parabolic interpolation, which spares the next fit, the hardest of all.

    Only if the score is minus a loss, of which the last gain was a small share.
    """
    gain, before = (scores[k] - scores[k + 1] for k in (step, step + 1))
    return gain < min(constants.PEAK_BEND * before, constants.PEAK_GAIN * -scores[step])


def _rough(job: Job) -> Job:
    """Scores settle long before the objective does."""
    assert isinstance(job.settings, SGDSettings | ExactSettings)
    settings = replace(job.settings, verbose=0, on_path=True)
    if not isinstance(settings, SGDSettings):
        return replace(job, settings=replace(settings, tol=max(settings.tol, constants.SEARCH_GAP)))
    # Early stopping goes by the fold's own held-out rows, and needs no others.
    settings = replace(settings, optional_stopping=False)
    if settings.gap is not None:
        tol = max(settings.gap, constants.SEARCH_GAP) / constants.GAP_OVER_TOL
        settings = replace(settings, tol=tol, patience=min(settings.patience, 2))
    return replace(job, settings=settings)


def _sharpened(job: Job, gain: float) -> Job:
    """Where little can be gained, as with clicks, a share of the objective could be all of it."""
    share, settings = min(max(gain / constants.AMPLE_GAIN, 0.1), 1.0), job.settings
    if not (isinstance(settings, SGDSettings) and settings.gap and settings.tol and job.planned):
        return job
    return replace(job, settings=replace(settings, tol=share * settings.tol))


def _range(problem: Problem, found: Calibration, n_columns: int) -> tuple[float, int]:
    """The alpha at which the penalty starts to matter less than the rows.

    Also how many steps from there it does so for the column of the smallest scale: 0 or fewer.
    `problem` has an alpha of 1.
    """
    seen, loss, penalty = found.statistics, problem.loss, problem.penalty
    per_row = (seen["squares"] / seen["rows"] or 1.0) / seen["rows"]
    if not math.isfinite(per_row):
        raise ValueError("The squares of X's values overflow float64. Scale X down.")
    curvature = found.constant.curvature(loss)
    # For L2 that is a hardness of 1; for L1, the gradient that noise gives a typical column.
    noise = (2 * curvature * found.constant.loss / problem.outputs) ** 0.5 or 1.0
    columns = max(min(n_columns, seen["nonzeros"]), 1)
    pivot = 1 / (
        penalty.l2 / (per_row * curvature) + penalty.l1 / (noise * (per_row / columns) ** 0.5)
    )
    smallest = _least_variance_share(found.sample) ** (1 if penalty.l2 else 0.5)
    return pivot, min(math.ceil(math.log(100 * smallest, constants.SEARCH_RATIO)), 0)


def _least_variance_share(sample: Rows | None) -> float:
    """Of the columns that most rows hold, over the mean square of all values."""
    if sample is None or not sample.n_stored:
        return 1.0
    columns, counts = np.unique(sample.columns, return_counts=True)
    common = sample.to_csr()[:, columns[2 * counts > sample.n_rows]].toarray().astype(float)
    variances = common.var(axis=0) / (np.square(sample.values, dtype=float).mean() or 1.0)
    return float(variances[variances > 1e-16].min(initial=1.0))
