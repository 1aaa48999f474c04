from collections.abc import Sequence

from numpy import ndarray

class Reading:
    count: int
    highest: int
    is_text: bool
    kinds: ndarray
    numbers: ndarray
    keys: ndarray
    def dates(self) -> tuple[ndarray, ndarray]: ...
    def measures(self) -> ndarray: ...

class Reader:
    def __init__(
        self,
        written: object,
        gaps: ndarray,
        role: str = ...,
        with_unit: Reader | None = ...,
        orders: Sequence[int] = ...,
    ) -> None: ...
    def read(self, values: object) -> Reading | None: ...
    def prepared(self, written: Reading) -> Reading: ...

def columns_of_rows(rows: list[object]) -> tuple[list[object], list[list[object]]] | None: ...
def distinct_objects(cells: list[object], n_probed: int) -> tuple[list[object], ndarray] | None: ...
def distinct_integers(cells: ndarray) -> tuple[ndarray, ndarray] | None: ...
