"""Read several svmlight files as one, and settle the base and width that they share."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing

from fastsgd.io._batches import RawBatch, read_raw_batches
from fastsgd.io._errors import BadLine
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, file_name


class ColumnRange:
    def __init__(self, options: ReadOptions) -> None:
        self._options = options
        self.uses_column_zero = False
        self.highest = -1
        self._highest_place = "", 0
        self.declared = 0

    def read(
        self, files: Sequence[File], advance: Callable[[int], object] = lambda size: None
    ) -> Generator[RawBatch, None, None]:
        """The batches of each file in turn. `advance` hears how many bytes each one had."""
        for f in files:
            with closing(read_raw_batches(f, self._options)) as batches:
                for batch in batches:
                    self.uses_column_zero |= batch.lowest_column == 0
                    self.declared = max(self.declared, batch.declared_columns)
                    if batch.highest_column > self.highest:
                        self.highest = batch.highest_column
                        self._highest_place = file_name(f), batch.highest_column_line
                    advance(batch.n_bytes)
                    yield batch

    def merge(self, other: "ColumnRange") -> None:
        """Adds what was read elsewhere."""
        self.uses_column_zero |= other.uses_column_zero
        self.highest = max(self.highest, other.highest)
        self.declared = max(self.declared, other.declared)

    def settle(self) -> tuple[bool, int]:
        """`zero_based` and `n_features` of all that has been read."""
        given, n_features = self._options.zero_based, self._options.n_features
        # Files with a line of counts are zero-based, unless the last column shows otherwise.
        from_zero = self.uses_column_zero or -1 < self.highest < self.declared
        zero_based = from_zero if given == "auto" else given
        width = max(self.highest + zero_based, 1)
        if n_features is not None and width > n_features:
            name, line = self._highest_place
            cause = f"the column does not fit n_features={n_features}, as the file uses column 0"
            raise BadLine(line, b"%d:" % self.highest, cause).error(name, 0)
        return zero_based, n_features or max(width, self.declared)
