"""The scales of the data, from which step sizes are derived. Mirrors _kernels/progress.pxd."""

import numpy as np

from fastsgd._kernels import rows as compiled
from fastsgd.constants import ROBUST_SPREAD
from fastsgd.core.loss import Loss
from fastsgd.core.targets import Batch, Targets
from fastsgd.core.threads import slices

Statistics = dict[str, float]


def no_statistics() -> Statistics:
    return dict.fromkeys(("rows", "weight", "nonzeros", "squares", "center", "spread"), 0.0)


def row_totals(batch: Batch) -> Statistics:
    """The statistics that add up over batches."""
    rows, counted = batch.rows, batch.counted
    seen = {"rows": float(len(counted)), "weight": batch.counted_targets().total_weight()}
    if len(counted) == rows.n_rows:
        return seen | {"nonzeros": float(rows.n_stored - rows.zeros), "squares": rows.squares}
    seen |= {"nonzeros": 0.0, "squares": 0.0}
    for start, stop in slices(0, len(counted), 1 << 14):
        stored, squares = compiled.totals(rows, counted[start:stop])
        seen["nonzeros"] += stored
        seen["squares"] += squares
    return seen


def target_scales(targets: Targets, loss: Loss, constant: float) -> Statistics:
    """The other statistics, for targets whose best constant score is given."""
    if not targets.regression:
        return {"center": 0.0, "spread": 0.0}
    center = float(loss.prediction(constant))
    if loss.power and targets.offset is not None:
        center = targets.mean(loss.prediction(constant + targets.offset))
    return {"center": center, "spread": _spread(targets, loss, center) or abs(center) or 1.0}


def _spread(targets: Targets, loss: Loss, center: float) -> float:
    distances = (targets.values if loss.power else targets.residuals()) - center
    if not loss.bounded_slope:
        return float(np.sqrt(targets.mean(np.square(distances, out=distances))))
    if not (mean := targets.mean(np.abs(distances, out=distances))):
        return 0.0
    # A robust loss needs a scale that outliers cannot inflate.
    counted = distances > 1e-9 * mean
    if targets.weights is not None:
        counted &= targets.weights > 0
    return min(mean, ROBUST_SPREAD * float(np.median(distances[counted], overwrite_input=True)))
