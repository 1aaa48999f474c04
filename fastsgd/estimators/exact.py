"""What the estimators that are solved to a tolerance share: their plan and their report."""

import warnings
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from fastsgd.estimators.base import Estimator, seed_from
from fastsgd.solvers.exact.loop import Solution
from fastsgd.solvers.exact.objective import Plan


class ExactEstimator(Estimator):
    tol: float
    max_iter: int
    random_state: Any
    verbose: int

    def _plan_for(self, solver: str) -> Plan:
        # Without a seed of the user's, still the same model each time.
        seed = 0 if self.random_state is None else seed_from(self.random_state)
        return Plan(solver, float(self.tol), int(self.max_iter), seed, self.verbose)

    def _record(self, solution: Solution, stacklevel: int) -> None:
        self.intercept_ = solution.coefficients[-1].copy()
        self.gap_, self.n_iter_ = float(solution.gap), len(solution.values)
        self.history_ = {
            "objective": solution.values,
            "validation_score": [],
            "seconds": solution.seconds,
        }
        if solution.complaint:
            warnings.warn(solution.complaint, ConvergenceWarning, stacklevel=stacklevel)
