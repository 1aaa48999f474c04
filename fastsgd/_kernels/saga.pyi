import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets

def run(
    rows: Rows,
    targets: Targets,
    loss: dict[str, float],
    order: np.ndarray,
    coefficients: np.ndarray,
    mean_gradient: np.ndarray,
    stored_slopes: np.ndarray,
    column_records: np.ndarray,
    settings: dict[str, float],
) -> None: ...
def longest_row(
    rows: Rows, targets: Targets, subset: np.ndarray, bias: float, holders_out: np.ndarray
) -> float: ...
