"""What LinearClassifier and LinearRegressor share: constraints, warm starts and the result."""

from typing import Any, Self

import numpy as np

from fastsgd.core.columns import Columns
from fastsgd.core.linear import LinearModel
from fastsgd.core.regularizer import Bounds, Regularizer
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.coefficients import LinearEstimator, checked_start
from fastsgd.estimators.exact import ExactEstimator
from fastsgd.estimators.parameters import POSITIVE, one_of
from fastsgd.solvers.exact.choice import SOLVERS, check_solver
from fastsgd.solvers.exact.loop import Solution
from fastsgd.solvers.exact.objective import Plan
from fastsgd.solvers.exact.outputs import solve_rows

EXACT_PARAMETERS = {"solver": one_of(["auto", *SOLVERS]), "tol": POSITIVE}


class BaseLinear(LinearEstimator, ExactEstimator):
    solver: str
    bounds: Any
    l1_radius: float | None
    warm_start: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning."""
        with self._changing() as draft:
            rows = checked_rows(draft._read_matrix(X, reset=True), threads=draft._threads)
            draft._solve(rows, draft._learn_targets(y, sample_weight, rows.n_rows))
        return self

    def _solve(self, rows: Rows, targets: Targets, columns: Columns | None = None) -> None:
        solution = solve_rows(
            rows,
            targets,
            self._loss(targets.outputs),
            self._regularizer(rows.n_columns),
            bool(self.fit_intercept),
            self._plan(),
            self._threads,
            self._warm_coefficients(rows.n_columns, targets.outputs),
            columns,
        )
        self._keep(solution)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_solver(self.solver, self._loss(1), self._regularizer(None))

    def _plan(self) -> Plan:
        return self._plan_for(self.solver)

    def _regularizer(self, n_columns: int | None) -> Regularizer:
        bounds = _checked_bounds(self.bounds, n_columns)
        radius = None if self.l1_radius is None else float(self.l1_radius)
        if bounds is not None and radius is not None and n_columns:
            least = float(np.abs(np.clip(np.zeros((n_columns, 1)), *bounds)).sum())
            if least > radius:
                raise ValueError(
                    f"No weights meet both constraints: bounds force an L1 norm of at least "
                    f"{least:g}, above l1_radius={radius:g}."
                )
        return Regularizer(self._penalty(), bounds, radius)

    def _warm_coefficients(self, n_columns: int, outputs: int) -> np.ndarray | None:
        if not (self.warm_start and self.__sklearn_is_fitted__()):
            return None
        coef = checked_start(self._model.weights.T, (outputs, n_columns), "The fitted coef_")
        intercept = checked_start(self.intercept_, (outputs,), "The fitted intercept_")
        assert coef is not None and intercept is not None
        return np.vstack([coef.T, intercept])

    def _keep(self, solution: Solution) -> None:
        self._model = LinearModel(np.ascontiguousarray(solution.coefficients[:-1]))
        self.solver_ = "+".join(solution.solvers)
        self._record(solution, stacklevel=5)


def _checked_bounds(bounds: Any, n_columns: int | None) -> Bounds | None:
    if bounds is None:
        return None
    try:
        low, high = np.broadcast_arrays(
            *(
                np.array(end if side is None else side, np.float64, ndmin=1)
                for side, end in zip(bounds, (-np.inf, np.inf), strict=True)
            )
        )
    except (TypeError, ValueError):
        low = high = np.empty((0, 0))
    if low.ndim != 1 or len(low) not in (1, n_columns or len(low)):
        raise ValueError(
            "Each side of bounds must be None, a number, or one number for each column. "
            + (
                f"It has {len(low)}, but X has {n_columns} columns."
                if n_columns
                else f"Got {bounds!r}."
            )
        )
    if not ((low <= high) & (low < np.inf) & (high > -np.inf)).all():
        raise ValueError(f"bounds needs low <= high, with a finite number between. Got {bounds!r}.")
    if np.isinf(low).all() and np.isinf(high).all():
        return None
    return low[:, None].copy(), high[:, None].copy()
