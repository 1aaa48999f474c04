"""The scales of the data, from which step sizes are derived. Mirrors _kernels/progress.pxd."""

import numpy as np

from fastsgd._kernels import rows as kernel
from fastsgd.core.losses import Loss
from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets
from fastsgd.core.threads import slices

Statistics = dict[str, float]


def no_statistics() -> Statistics:
    return dict.fromkeys(("rows", "weight", "nonzeros", "squares", "center", "spread"), 0.0)


def measure(
    rows: Rows, subset: np.ndarray, targets: Targets, loss: Loss, constant: float
) -> Statistics:
    """Statistics of the rows in `subset`, whose `targets` have the best score `constant`."""
    seen = no_statistics() | {"rows": float(len(subset)), "weight": targets.total_weight()}
    if len(subset) == rows.n_rows:
        seen |= {"nonzeros": float(rows.n_stored), "squares": rows.squares}
    else:
        for start, stop in slices(0, len(subset), 1 << 14):
            stored, squares = kernel.totals(rows, subset[start:stop])
            seen["nonzeros"] += stored
            seen["squares"] += squares
    if targets.regression:
        center = float(np.exp(constant)) if loss.name == "poisson" else constant
        seen |= {"center": center, "spread": _spread(targets, loss, center) or abs(center) or 1.0}
    return seen


def _spread(targets: Targets, loss: Loss, center: float) -> float:
    distances = targets.values - center
    if not loss.traits.bounded_slope:
        return float(np.sqrt(targets.mean(np.square(distances, out=distances))))
    if not (mean := targets.mean(np.abs(distances, out=distances))):
        return 0.0
    # A robust loss needs a scale that outliers cannot inflate.
    counted = distances > 1e-9 * mean
    if targets.weights is not None:
        counted &= targets.weights > 0
    return min(mean, 10 * float(np.median(distances[counted], overwrite_input=True)))
