"""The columns of a table that are no features, but give each row a weight, an offset or a group."""

from dataclasses import dataclass

import numpy as np

from fastsgd.core.row_data import RowData
from fastsgd.encoders.table.amounts import amounts_of, read_amounts
from fastsgd.encoders.table.cells import GAP, Cells, Notation
from fastsgd.io._table import Table, folded, quoted


@dataclass(frozen=True)
class RowColumns:
    weight: str | None = None
    offset: str | None = None
    exposure: bool = False  # Whether the offset is the logarithm of its column.
    group: str | None = None

    @property
    def names(self) -> list[str]:
        return [name for name in (self.weight, self.offset, self.group) if name is not None]

    def require_other_than(self, target: str) -> None:
        offset = "exposure" if self.exposure else "offset"
        for use, name in (("weight", self.weight), (offset, self.offset), ("group", self.group)):
            if name is not None and folded(name) == folded(target):
                raise ValueError(
                    f"Column {quoted(target)} cannot be both the target and the {use}."
                )

    def read(self, table: Table, y: np.ndarray | None) -> RowData:
        return RowData(
            y,
            None if self.weight is None else _read_weights(table, self.weight),
            None if self.offset is None else _read_offsets(table, self.offset, self.exposure),
            None if self.group is None else _read_groups(table, self.group),
        )


def _read_weights(table: Table, name: str) -> np.ndarray:
    cells = Cells.named(table, name)
    if (unfit := (amounts_of(cells) < 0) | (cells.kinds == GAP)).any():
        cells.refuse(unfit, "but every row needs a weight of 0 or more.")
    return read_amounts(table, name)


def _read_offsets(table: Table, name: str, exposure: bool) -> np.ndarray:
    cells = Cells.named(table, name)
    if (unfit := (cells.kinds == GAP) | (exposure & (amounts_of(cells) <= 0))).any():
        cells.refuse(
            unfit, f"but every row needs an {'exposure above 0' if exposure else 'offset'}."
        )
    numbers = read_amounts(table, name)
    return np.log(numbers) if exposure else numbers


def _read_groups(table: Table, name: str) -> np.ndarray:
    """Hashes, short enough for the floats of a cache."""
    cells = Cells.read(table, table.find([name])[0], Notation((), by_spelling=True))
    if (gaps := cells.kinds == GAP).any():
        cells.refuse(gaps, "but every row needs a group.")
    return cells.by_row((cells.keys >> np.uint64(11)).astype(np.float64))
