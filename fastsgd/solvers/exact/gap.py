"""Lower bounds on the optimum, by duality.

Any slopes that the loss can have give a plane below it. If the plane is level along the free
intercepts, its least value with the penalty added is below the optimum.
"""

import numpy as np

from fastsgd.core.arrays import inner
from fastsgd.core.regularization import Penalty
from fastsgd.solvers.exact.objective import Objective, State


def plane_bound(penalty: Penalty, height: float, pull: np.ndarray) -> float:
    """`pull` is minus the gradient in the weights. Losses are at least 0, so planes may shrink."""
    planes = ((share, pull if share == 1 else share * pull) for share in penalty.safe_shares(pull))
    return max(0.0, *(share * height - penalty.conjugate(part) for share, part in planes))


def levelling_scales(flows: np.ndarray, tilt: np.ndarray) -> np.ndarray | None:
    """A scale from 0 to 1 for each group, to take `tilt` out of the intercepts' gradient."""
    if flows.shape[1] == 1:
        group = int(tilt[0] > 0)
        if abs(tilt[0]) > abs(flows[group, 0]):
            return None
        return 1 - np.eye(2)[group] * (tilt[0] and tilt[0] / flows[group, 0])
    inverse = np.linalg.pinv(flows.T, 1e-12)
    cuts, neutral = inverse @ tilt, 1 - inverse @ flows.sum(axis=0)
    if neutral.min() <= 0:
        return None
    cuts += neutral * (-cuts / neutral).max()
    level = np.abs(cuts @ flows - tilt).max() <= 1e-11 * np.abs(flows).max() + 1e-15
    return 1 - np.maximum(cuts, 0) if level and cuts.max() <= 1 else None


def _scales(objective: Objective, state: State) -> np.ndarray:
    if not objective.fit_intercept:
        return np.ones(len(state.flows))
    scales = levelling_scales(state.flows, state.flows.sum(axis=0))
    return np.zeros(len(state.flows)) if scales is None else scales


def _best_share(objective: Objective, state: State) -> tuple[float, float]:
    """The expected gap, without slack, and the share of the slopes that gives it."""
    penalty, weights = objective.penalty, state.coefficients[:-1]
    pull = objective.l2 * weights - state.gradient[:-1]
    charged, work = penalty.value(weights), inner(pull, weights)
    least = float(_scales(objective, state).min())

    def gap(share: float) -> float:
        # A loss's own gap is of second order in the change of its slope.
        of_loss = (1 - share * least) ** 2 * (state.value - charged)
        return charged + penalty.conjugate(share * pull) - share * work + of_loss

    return min((gap(share), share) for share in penalty.safe_shares(pull))


def expected_gap(objective: Objective, state: State) -> float:
    """About the gap of the smoothed problem, without a pass over the data."""
    return _best_share(objective, state)[0]


def proven_bound(objective: Objective, state: State) -> float:
    """Costs one pass over the data."""
    scales = _scales(objective, state) * _best_share(objective, state)[1]
    height, gradient = objective.sums.tangent(state.point, scales)
    share = 1 / objective.sums.total_weight
    return plane_bound(objective.penalty, height * share, gradient[:-1] * -share)
