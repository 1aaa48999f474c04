from collections.abc import Sequence

from numpy import ndarray

_Positions = tuple[ndarray | None, ndarray]

def weigh_cells(
    first: _Positions, second: _Positions, sizes: tuple[int, int], n_rows: int
) -> tuple[ndarray, ndarray]: ...
def fill_rows(
    features: Sequence[tuple[ndarray | None, ndarray | None, ndarray, ndarray | None, int]],
    crossings: Sequence[
        tuple[_Positions, _Positions, int, ndarray | None, ndarray | None, int, int]
    ],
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
