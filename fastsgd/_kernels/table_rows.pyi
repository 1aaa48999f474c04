from collections.abc import Container, Mapping, Sequence
from typing import TypeAlias

from numpy import dtype, ndarray

from fastsgd._kernels.cells import Reader, Reading

PARTS: tuple[str, ...]

_Positions: TypeAlias = tuple[ndarray | None, ndarray]
_Words: TypeAlias = Mapping[int, tuple[ndarray, ndarray, ndarray]]

def date_parts(seconds: ndarray, part: str) -> ndarray: ...
def buckets_of(keys: ndarray, n_buckets: int) -> ndarray: ...

class Coder:
    def __init__(
        self,
        features: Sequence[object],
        reader: Reader | None = ...,
        horizon: float = ...,
        usual: object = ...,
    ) -> None: ...
    def encode(
        self,
        reading: Reading,
        of_rows: ndarray | None = ...,
        words: _Words | None = ...,
        cells: object = ...,
    ) -> Encoded: ...

class Encoded:
    reading: Reading
    of_rows: ndarray | None
    n_rows: int
    words: _Words | None
    cells: object
    def taken(self, rows: ndarray) -> Encoded: ...
    def is_usual(self, step: int) -> bool: ...
    def strays(self, step: int) -> tuple[tuple[int, int, int, int, int], list[int]]: ...
    def by_row(self, by_cell: ndarray) -> ndarray: ...
    def columns(self, feature: int) -> ndarray: ...
    def positions(self, feature: int | None, knots: Sequence[float]) -> ndarray: ...

class Layout:
    def __init__(
        self,
        coders: Sequence[Coder],
        starts: Sequence[int],
        crosses: Sequence[object],
        n_buckets: int | None,
        dtype: dtype,
    ) -> None: ...
    def encode_plain(
        self, columns: Sequence[object], positions: Sequence[int], checks: bool
    ) -> list[Encoded | None]: ...
    def rows(
        self, encoded: list[Encoded], chosen: Container[int] | None = ...
    ) -> tuple[ndarray, ndarray, ndarray]: ...

def weigh_cells(
    first: _Positions, second: _Positions, sizes: tuple[int, int], n_rows: int
) -> tuple[ndarray, ndarray]: ...
