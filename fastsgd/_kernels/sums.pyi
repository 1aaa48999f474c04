import numpy as np

from fastsgd.core.rows import Rows
from fastsgd.core.targets import Targets

def evaluate(
    rows: Rows,
    targets: Targets,
    loss: dict[str, float],
    smoothing: float,
    coefficients: np.ndarray,
    slopes_out: np.ndarray,
    curvatures_out: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None: ...
def conjugates(
    targets: Targets, loss: dict[str, float], slopes: np.ndarray, start: int, stop: int
) -> float: ...
def add_rows(
    rows: Rows,
    factors: np.ndarray,
    chosen: np.ndarray | None,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None: ...
def hessian_product(
    rows: Rows,
    curvatures: np.ndarray,
    direction: np.ndarray,
    start: int,
    stop: int,
    out: np.ndarray,
) -> None: ...
def moments(rows: Rows, curvatures: np.ndarray, start: int, stop: int, out: np.ndarray) -> None: ...
def gram(rows: Rows, curvatures: np.ndarray, start: int, stop: int, out: np.ndarray) -> None: ...
