from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

def count_marks(text: bytes | bytearray) -> tuple[int, int, int]: ...
def parse_lines(
    text: bytes | bytearray,
    rules: Mapping[str, float],
    indptr: NDArray[np.int32],
    columns: NDArray[np.int32],
    values: NDArray[np.float64],
    label_indptr: NDArray[np.int32],
    labels: NDArray[np.float64],
    query_ids: NDArray[np.int64],
    sort_space: NDArray[np.float64],
) -> dict[str, int]: ...
