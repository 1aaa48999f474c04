"""The condition number that says how many epochs dual steps will need."""

from fastsgd.core.sums import RowSums
from fastsgd.solvers.exact.objective import Objective


def hardness(objective: Objective) -> float:
    """Mean |x|^2 * curvature / (rows * l2). The epochs of plain SDCA grow in step with it."""
    assert isinstance(objective.sums, RowSums)
    totals, curvature = objective.sums.totals, objective.baseline.curvature(objective.sums.loss)
    return totals["squares"] / totals["rows"] ** 2 * curvature / objective.l2
