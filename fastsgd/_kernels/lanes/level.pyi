"""What level.pxi defines. `block` is a `Block` and `packed` a `PackedRows`, of solvers/lanes."""

from collections.abc import Callable
from typing import Protocol

from numpy import ndarray

class Level(Protocol):
    def mark_columns(self, rows: object, chosen: ndarray, words: ndarray, fold: bool) -> int: ...
    def count_columns(self, words: ndarray) -> None: ...
    def list_columns(self, words: ndarray, packed: object) -> None: ...
    def pack_rows(
        self, rows: object, chosen: ndarray, start: int, stop: int, words: ndarray, packed: object
    ) -> None: ...
    def measure_rows(self, rows: object, start: int, stop: int, norms: ndarray) -> None: ...
    def read_weights(
        self, block: object, weights: ndarray, start: int, stop: int, scales: ndarray, out: ndarray
    ) -> None: ...
    def ascend(
        self,
        block: object,
        order: ndarray,
        count: int,
        passes: int,
        budget: int,
        drop: float,
        seed: int,
        recenter: int,
        stride: int,
        tick: Callable[[int], None],
    ) -> tuple[int, int, int, ndarray]: ...
