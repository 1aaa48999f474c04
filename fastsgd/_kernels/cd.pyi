import numpy as np

from fastsgd.core.rows import Rows

def count_columns(rows: Rows, start: int, stop: int, counts_out: np.ndarray) -> None: ...
def copy_columns(
    rows: Rows,
    start: int,
    stop: int,
    wanted_flags: np.ndarray,
    next_places: np.ndarray,
    columns: Rows,
) -> None: ...
def measure(
    columns: Rows,
    working: np.ndarray,
    start: int,
    stop: int,
    curvatures: np.ndarray | None,
    out: np.ndarray,
) -> None: ...
def sweep(
    columns: Rows,
    working: np.ndarray,
    order: np.ndarray,
    curvatures: np.ndarray | None,
    records: np.ndarray,
    weights: np.ndarray,
    changes: np.ndarray,
    model: dict[str, float],
    progress: float,
) -> float: ...
