import numpy as np

def wanted_ranges(
    loss: dict[str, float], floor: float, members: np.ndarray, ranges: np.ndarray
) -> None: ...
def ascend(
    loss: dict[str, float],
    floor: float,
    fit_intercept: bool,
    gram: np.ndarray,
    members: np.ndarray,
    state: np.ndarray,
    share: float,
    most_steps: int,
) -> float: ...
