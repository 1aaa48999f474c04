from collections.abc import Sequence

from numpy import ndarray

def fill_rows(
    features: Sequence[tuple[ndarray | None, ndarray | None, ndarray, ndarray | None, int]],
    start: int,
    stop: int,
    offsets_out: ndarray,
    columns_out: ndarray,
    values_out: ndarray,
) -> None: ...
