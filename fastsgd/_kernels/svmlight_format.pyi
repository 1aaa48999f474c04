import numpy as np
from numpy.typing import NDArray

ITEM_BYTES: int

def format_rows(
    indptr: NDArray[np.int64],
    columns: NDArray[np.int64],
    values: NDArray[np.float64],
    label_indptr: NDArray[np.int64],
    labels: NDArray[np.float64],
    query_ids: NDArray[np.int64],
    base: int,
    text: NDArray[np.uint8],
) -> int: ...
