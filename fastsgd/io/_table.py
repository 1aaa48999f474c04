"""Rows of named columns, which know where they came from."""

import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastsgd.io._dialect import Dialect

if TYPE_CHECKING:
    import pyarrow as pa

    from fastsgd.core.row_data import RowData

MOST_NAMES_SHOWN = 40
MOST_CHARACTERS_SHOWN = 60
SPACES = " \t\n\v\f\r\xa0"  # Around a cell, these do not count.
_PLAIN = Dialect()


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    names: Sequence[str]
    columns: Sequence[Any]  # From a file, Arrow arrays. Otherwise whatever the user's table holds.
    n_rows: int
    source: str = ""  # The file's name.
    places: np.ndarray | None = None  # Each row's number in the file, and its line or 0.
    dialect: Dialect = _PLAIN
    target: str | None = None  # The name of the column that these are to predict.
    categories: frozenset[str] = frozenset()  # The columns that a file declares as such.
    named: bool = True  # Whether the names are its own. Otherwise columns go by their places.
    # What the file's rows so far have shown of how it writes dates. Its batches share this.
    date_orders: dict[tuple[str, str], str] = field(default_factory=dict)

    def find(self, wanted: Iterable[str]) -> list[int]:
        return find_columns(self.names, wanted, self.source or "The table")

    def column(self, name: str) -> "pa.Array":
        """Of a file's table."""
        return self.columns[self.find([name])[0]]

    def written(self, name: str) -> list[str]:
        """The cells of a file's column, as a CSV file would hold them."""
        return spelt(self.column(name))

    def without(self, unwanted: Iterable[str]) -> "Table":
        dropped = set(self.find(unwanted))
        kept = [k for k in range(len(self.names)) if k not in dropped]
        names, columns = [self.names[k] for k in kept], [self.columns[k] for k in kept]
        return replace(self, names=names, columns=columns)

    def rows(self, kept: np.ndarray) -> "Table":
        """Of a file's table, the rows that are flagged."""
        if kept.all():
            return self
        assert self.places is not None
        from fastsgd.io._arrow import from_numpy

        flags = from_numpy(kept)
        columns, places = [column.filter(flags) for column in self.columns], self.places[kept]
        return replace(self, columns=columns, n_rows=len(places), places=places)

    def place(self, row: int) -> str:
        if self.places is None:
            return f"row {row} (counting from 0)"
        number, line = self.places[row]
        return f"row {number} of {self.source}" + f" (line {line})" * bool(line)


class Batches(NamedTuple):
    """One table in pieces, which can be gone through several times."""

    read: Callable[[], Iterator[Table]]
    # For the numbers of some rows, ascending: those rows, and what is to be predicted of them.
    take: Callable[[np.ndarray], tuple[list[Table], "RowData"]] | None = None


def sampled_rows(n_rows: int, size: int) -> np.ndarray:
    """Ascending, and the same however the table is cut into batches."""
    if n_rows <= size:
        return np.arange(n_rows)
    return np.sort(np.random.default_rng(0).choice(n_rows, size, replace=False, shuffle=False))


def least_batch_bytes(n_columns: int) -> int:
    """Each column of a batch has a fixed cost, which wide tables need large batches to spread."""
    return 0 if n_columns < 100 else min(n_columns << 13, 1 << 25)


def spelt(values: "pa.Array") -> list[str]:
    if getattr(values.type, "unit", None) == "ns":
        values = values.cast("string")  # Python's own types have no nanoseconds.
    return ["" if value is None else str(value) for value in values.to_pylist()]


def folded(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def find_columns(names: Sequence[str], wanted: Iterable[str], owner: str) -> list[int]:
    """Where no name is spelt exactly so, letter case and outer spaces do not count."""
    exact = {name: k for k, name in enumerate(names)}
    wanted = list(wanted)
    if len(exact) == len(names) and all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    alike: dict[str, list[int]] = {}
    for k, name in enumerate(names):
        alike.setdefault(folded(name), []).append(k)
    positions, absent, taken = [], [], set(wanted)
    for name in wanted:
        candidates = alike.get(folded(name), [])
        found = [k for k in candidates if names[k] == name]
        found = found or [k for k in candidates if names[k] not in taken]
        if len(found) > 1:
            raise ValueError(f"{owner} has {len(found)} columns named {quoted(name)}. Rename one.")
        positions += found
        absent += [name] * (not found)
    if absent:
        raise ValueError(f"{owner} has no column {listed(absent)}. Its columns: {listed(names)}.")
    return positions


def quoted(text: str) -> str:
    return repr(text[:MOST_CHARACTERS_SHOWN]) + "..." * (len(text) > MOST_CHARACTERS_SHOWN)


def listed(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMES_SHOWN
    return ", ".join(map(quoted, names[:MOST_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)
