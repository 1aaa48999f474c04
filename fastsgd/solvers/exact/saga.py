"""SAGA for sparse rows: each step costs the row's non-zeros."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastsgd._kernels import saga as kernel
from fastsgd.core.sums import RowSums, weighted
from fastsgd.core.threads import map_range, slices
from fastsgd.solvers.exact.objective import Objective, Plan, State, Step
from fastsgd.solvers.order import epoch_orders


def iterate(objective: Objective, state: State, plan: Plan) -> Iterator[Step]:
    data = objective.sums
    assert isinstance(data, RowSums)
    rows, targets, counted = data.rows, data.targets, data.targets.counted_rows()
    unit_weight, holders = len(counted) / data.total_weight, np.zeros(rows.n_columns)
    # The intercept is a column that always holds a typical stored value.
    bias = (rows.squares / rows.n_stored if rows.squares else 1.0) * objective.fit_intercept

    def survey(start: int, stop: int) -> float:
        return kernel.survey(rows, targets, counted[start:stop], bias, holders)

    longest = max(map_range(survey, len(counted), rows.n_stored)) * unit_weight
    step = 1 / (3 * (data.loss.traits.curvature or 0.0) * longest + objective.l2 or 1.0)
    settings = {"step": step, "intercept_step": step * bias, "l1": objective.l1}
    settings |= {"l2": objective.l2, "count": len(counted), "unit_weight": unit_weight}
    columns = np.empty((rows.n_columns, 3))
    columns[:, 0] = len(counted) / np.maximum(holders, 1)
    columns[:, 1:2], columns[:, 2:] = objective.regularizer.bounds or (-np.inf, np.inf)

    coefficients = state.coefficients.copy()
    # No step reaches a column that no row holds.
    coefficients[:-1] = objective.regularizer.project(coefficients[:-1] * (holders > 0)[:, None])
    stored = weighted(targets, data.slopes(state.point)) * unit_weight
    mean = data.combine(stored) / len(counted)
    run = partial(kernel.run, rows, targets, data.loss.for_kernel())
    for order in epoch_orders(counted, "uniform", plan.seed):
        for start, stop in slices(0, len(order)):
            run(order[start:stop], coefficients, mean, stored, columns, settings)
        yield Step.at(objective.at(coefficients.copy()))
