"""SAGA for sparse rows: each step costs the row's non-zeros."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from fastsgd._kernels import saga as compiled
from fastsgd.core.sums import RowSums, weighted
from fastsgd.core.threads import map_range, slices
from fastsgd.solvers.exact.objective import ExactSettings, Objective, State, Step
from fastsgd.solvers.order import epoch_orders


def iterate(objective: Objective, state: State, settings: ExactSettings) -> Iterator[Step]:
    data = objective.sums
    assert isinstance(data, RowSums)
    rows, targets, counted = data.rows, data.targets, data.targets.counted_rows()
    unit_weight, holders = len(counted) / data.total_weight, np.zeros(rows.n_columns)
    # The intercept is a column that always holds a typical stored value.
    bias = (rows.squares / rows.n_stored if rows.squares else 1.0) * objective.fit_intercept

    def longest_row(start: int, stop: int) -> float:
        return compiled.longest_row(rows, targets, counted[start:stop], bias, holders)

    longest = max(map_range(longest_row, len(counted), rows.n_stored)) * unit_weight
    step = 1 / (3 * (data.loss.curvature or 0.0) * longest + objective.l2 or 1.0)
    steps = {"step": step, "intercept_step": step * bias, "l1": objective.l1}
    steps |= {"l2": objective.l2, "count": len(counted), "unit_weight": unit_weight}
    columns = np.empty((rows.n_columns, 3))
    columns[:, 0] = len(counted) / np.maximum(holders, 1)
    columns[:, 1:2], columns[:, 2:] = objective.penalty.bounds or (-np.inf, np.inf)

    coefficients = state.coefficients.copy()
    # No step reaches a column that no row holds.
    coefficients[:-1] = objective.penalty.project(coefficients[:-1] * (holders > 0)[:, None])
    stored = weighted(targets, data.slopes(state.point)) * unit_weight
    mean = data.combine(stored) / len(counted)
    run = partial(compiled.run, rows, targets, data.loss.as_struct())
    for order in epoch_orders(counted, "uniform", settings.seed):
        for start, stop in slices(0, len(order)):
            run(order[start:stop], coefficients, mean, stored, columns, steps)
        yield Step.at(objective.at(coefficients.copy()))
