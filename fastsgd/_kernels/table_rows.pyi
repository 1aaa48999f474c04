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
def count_strays(
    of_rows: ndarray | None,
    n_rows: int,
    step: int,
    kinds: ndarray,
    numbers: ndarray | None,
    places: ndarray | None,
    n_known: int,
    low: float,
    high: float,
    least: float,
    top: float,
) -> tuple[tuple[int, ...], list[int]]: ...
