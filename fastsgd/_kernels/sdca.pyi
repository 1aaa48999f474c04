import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets

def run(
    rows: Rows,
    targets: Targets,
    loss: dict[str, float],
    order_array: np.ndarray,
    start: int,
    stop: int,
    records: np.ndarray,
    sums_array: np.ndarray,
    centers: np.ndarray,
    settings: dict[str, float],
    tally: dict[str, float],
) -> dict[str, float]: ...
def inspect(
    rows: Rows,
    targets: Targets,
    loss: dict[str, float],
    coefficients: np.ndarray,
    records: np.ndarray,
    leeways: np.ndarray | None,
    start: int,
    stop: int,
) -> float: ...
