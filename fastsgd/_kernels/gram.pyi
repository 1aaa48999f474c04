from typing import Any

import numpy as np

KINDS: dict[str, int]
PANEL_ROWS: int

def fill(
    basis: Any,
    rows: Any,
    chosen: np.ndarray,
    out: np.ndarray,
    slots: np.ndarray | None = None,
    factors: np.ndarray | None = None,
    totals: np.ndarray | None = None,
) -> None: ...
def whiten(values: np.ndarray, panels: np.ndarray, out: np.ndarray) -> None: ...
def combine(
    stored: np.ndarray, slots: np.ndarray, factors: np.ndarray, totals: np.ndarray
) -> None: ...
