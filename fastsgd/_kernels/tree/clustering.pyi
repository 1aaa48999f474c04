from collections.abc import Callable

from numpy import ndarray

class LabelVectors:
    def __init__(self, count: int) -> None: ...
    def sum_rows(
        self,
        unit_rows: object,
        offsets: ndarray,
        rows: ndarray,
        row_weights: ndarray | None,
        start: int,
        stop: int,
        dense: ndarray,
    ) -> None: ...
    def add_squares(self, start: int, stop: int, masses: ndarray) -> None: ...
    def rescale(self, start: int, stop: int, scales: ndarray) -> None: ...
    def halve(
        self,
        labels: ndarray,
        products: ndarray,
        half: int,
        seed: int,
        rounds: int,
        settled: float,
        dense: ndarray,
        poll: Callable[[], object],
    ) -> None: ...
