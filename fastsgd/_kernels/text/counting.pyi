from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum

import numpy as np

LONGEST_TEXT: int

class Unit(IntEnum):
    WORDS = ...
    TOKENS = ...
    CHARACTERS = ...
    CHARACTERS_IN_WORDS = ...

def dict_version(mapping: dict[str, int]) -> int: ...

class TermList:
    @staticmethod
    def from_bytes(data: bytes | np.ndarray) -> TermList: ...
    @staticmethod
    def from_strings(strings: Iterable[str]) -> TermList: ...
    def __len__(self) -> int: ...
    def as_bytes(self) -> np.ndarray: ...
    def as_strings(self) -> list[str]: ...
    def take(self, places: np.ndarray) -> TermList: ...
    def part(self, start: int, stop: int) -> TermList: ...
    def count_before(self, other: TermList, place: int) -> int: ...
    @staticmethod
    def join(parts: Sequence[TermList]) -> TermList: ...

def merge(
    a: TermList,
    a_counts: np.ndarray,
    a_ranks: np.ndarray,
    b: TermList,
    b_counts: np.ndarray,
    b_ranks: np.ndarray,
) -> tuple[TermList, np.ndarray]: ...

class Table:
    def __init__(self, terms: TermList, check: Callable[[], None]) -> None: ...
    def __len__(self) -> int: ...

class Census:
    def finish(self, check: Callable[[], None]) -> tuple[TermList, np.ndarray, np.ndarray]: ...

class Batch: ...

def batches(
    iterator: Iterator[object],
    characters: int,
    tokens: bool,
    as_string: Callable[[object, int], str],
) -> Iterator[Batch]: ...

class Block:
    n_rows: int
    thread: int
    def add_counts(self, totals: np.ndarray) -> None: ...
    def renumber(self, columns: np.ndarray, n_columns: int, check: Callable[[], None]) -> None: ...

class Writer:
    offsets: np.ndarray
    columns: np.ndarray
    values: np.ndarray
    def __init__(self, blocks: list[Block], n_columns: int, dtype: np.dtype) -> None: ...
    def write(
        self,
        k: int,
        binary: bool,
        adjust: Callable[[np.ndarray], None] | None,
        idf: np.ndarray | None,
        norm: int,
    ) -> None: ...

class Analysis:
    def __init__(
        self,
        unit: Unit,
        lower: bool,
        single_letters: bool,
        min_n: int,
        max_n: int,
        stop_words: Table | None,
    ) -> None: ...
    def learn(self, census: Census, check: Callable[[], None], batch: Batch) -> Block: ...
    def look_up(self, table: Table, check: Callable[[], None], batch: Batch) -> Block: ...
    def hash(
        self, n_columns: int, alternate_sign: bool, check: Callable[[], None], batch: Batch
    ) -> Block: ...

def weigh(
    offset: int,
    row_ends: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    idf: np.ndarray | None,
    norm: int,
) -> None: ...
