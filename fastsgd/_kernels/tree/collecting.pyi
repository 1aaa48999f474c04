from collections.abc import Iterable

from numpy import ndarray

def select(
    part: ndarray, columns: ndarray, first_output: int, n_outputs: int, threshold: float
) -> ndarray: ...
def merge(
    pieces: Iterable[ndarray], offsets: ndarray, outputs: ndarray, values: ndarray
) -> None: ...
