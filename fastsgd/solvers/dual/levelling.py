"""Makes the slopes of dual ascent add up to 0, as a bound with a free intercept needs.

They nearly do already, so scaling down those of a few rows is usually enough.
"""

from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from fastsgd.core.sums import RowSums, group_flows, weighted
from fastsgd.core.targets import Targets
from fastsgd.solvers.exact.gap import levelling_scales

BLOCK_SLOPES = 1 << 16


def level(
    data: RowSums,
    slopes: np.ndarray,
    tilt: np.ndarray,
    choices: Sequence[np.ndarray],
    unit: float,
    mild: float,
) -> tuple[float, np.ndarray] | None:
    """The changes in the plane's height and in `unit` times its pull; None if no cuts will do.

    `tilt` is the weighted sum of the slopes. Of `choices`, the last holds all the rows, and the
    others are tried first if they can do with `mild` cuts.
    """
    rise, pull, tilt = 0.0, np.zeros(data.shape), tilt.copy()
    for chosen in choices:
        shares = _shares(data, slopes, chosen, tilt)
        done = shares.max(axis=0) <= (1 + 1e-9 if len(chosen) == len(choices[-1]) else mild)
        shares = np.where(done, np.minimum(shares, 1), 0)
        for rows, targets, own in _blocks(data, slopes, chosen) if shares.any() else ():
            if data.loss.joint:
                cuts = own * shares[targets.values.astype(np.intp)]
            else:
                cuts = own * np.where(own > 0, shares[1], shares[0])
            if not (cut := cuts.any(axis=1)).all():
                rows, targets, own, cuts = rows[cut], targets.take(cut), own[cut], cuts[cut]
            if len(rows):
                rise += data.height(own - cuts, targets) - data.height(own, targets)
                data.combine(weighted(targets, cuts * unit), rows, pull)
        tilt *= ~done
        if not tilt.any():
            return rise, pull
    return None


def _shares(data: RowSums, slopes: np.ndarray, chosen: np.ndarray, tilt: np.ndarray) -> np.ndarray:
    """What to take off the chosen rows of each group, as groups x outputs, or x 1 for all."""
    blocks = _blocks(data, slopes, chosen)
    if data.loss.joint:
        flows = reduce(np.add, (group_flows(*block[1:]) for block in blocks))
        scales = levelling_scales(flows, tilt)
        return np.full((len(tilt), 1), np.inf) if scales is None else 1 - scales[:, None]
    flows = np.zeros((2, len(tilt)))
    for _, targets, own in blocks:
        own = weighted(targets, own)
        flows += [np.minimum(own, 0).sum(axis=0), np.maximum(own, 0).sum(axis=0)]
    with np.errstate(over="ignore"):
        return np.maximum([-tilt, tilt], 0) / (abs(flows) + 1e-300)


def _blocks(
    data: RowSums, slopes: np.ndarray, chosen: np.ndarray
) -> Iterator[tuple[np.ndarray, Targets, np.ndarray]]:
    size = 1 + BLOCK_SLOPES // slopes.shape[1]
    for rows in (chosen[at : at + size] for at in range(0, len(chosen), size)):
        yield rows, data.targets.take(rows), slopes.take(rows, axis=0)
