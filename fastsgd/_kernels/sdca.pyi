import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets

Struct = dict[str, float]

def run(
    rows: Rows,
    targets: Targets,
    loss: Struct,
    order: np.ndarray,
    duals: np.ndarray,
    sums: np.ndarray,
    centers: np.ndarray,
    settings: Struct,
    squares: np.ndarray | None,
    tally: Struct,
    unsettled: np.ndarray,
) -> Struct: ...
def next_margin(tally: Struct, margin: float) -> float: ...
def settle(
    rows: Rows,
    targets: Targets,
    loss: Struct,
    order: np.ndarray,
    count: int,
    duals: np.ndarray,
    sums: np.ndarray,
    centers: np.ndarray,
    settings: Struct,
    anchor: np.ndarray | None,
    tie_share: float,
    steps: int,
    seed: int,
) -> tuple[int, float]: ...
def inspect(
    rows: Rows,
    targets: Targets,
    loss: Struct,
    weights: np.ndarray,
    intercept: np.ndarray,
    duals: np.ndarray,
    chosen: np.ndarray,
    gaps: bool,
    margin: float,
    unsettled: np.ndarray | None,
) -> float: ...
