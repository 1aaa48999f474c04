"""Rows of a file that are no part of its table: a row of totals, or the header once more."""

import math
import re
import warnings
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np

from fastsgd.encoders.table.amounts import amounts_of
from fastsgd.encoders.table.cells import Cells
from fastsgd.io._arrow import pa, pc, text_scalar, to_numpy
from fastsgd.io._table import Table, quoted

_FEWEST_SUMMED = 4  # The last of fewer may be their sum by chance.
_TOTAL = re.compile(r"(?i)\s*(grand )?totals?:?\s*")


def watching_for_stray_rows(tables: Iterable[Table], target: str) -> Iterator[Table]:
    """Passes on tables whose rows all have a target, and tells of each file's stray rows."""
    for _, batches in groupby(tables, lambda table: table.source):
        total, lowest, highest, n_rows = 0.0, math.inf, -math.inf, 0
        last = np.empty(0)
        for table in batches:
            _refuse_header(table, target)
            if not math.isnan(total):
                cells = Cells.named(table, target, ())
                numbers = np.append(last, cells.by_row(amounts_of(cells))).clip(-1e150, 1e150)
                others, last = numbers[:-1], numbers[-1:]
                total, n_rows = total + others.sum(), n_rows + len(others)
                lowest, highest = others.min(initial=lowest), others.max(initial=highest)
            yield table
        # Within the range of the others, only a long number is no coincidence.
        may_be_chance = lowest <= last[0] <= highest and abs(total) < 1000 and not total % 1
        tolerance = 1e-9 if lowest <= last[0] <= highest else 1e-3
        is_sum = n_rows >= _FEWEST_SUMMED and math.isclose(last[0], total, rel_tol=tolerance)
        if (is_sum and not may_be_chance) or _is_called_total(table, target):
            example = Cells.named(table, target, ()).example(table.n_rows - 1)
            warnings.warn(
                f"The last row looks like one of totals: column {quoted(target)} has "
                f"{example}{', the sum of the others' * bool(is_sum)}. It "
                "counts like any other row, so remove it if it is none.",
                stacklevel=1,
            )


def _is_called_total(table: Table, target: str) -> bool:
    first = table.columns[0]
    if not pa.types.is_large_string(first.type) or table.find([target]) == [0]:
        return False
    word = first[table.n_rows - 1]
    return bool(_TOTAL.fullmatch(word.as_py() or "")) and pc.equal(first, word).true_count == 1


def _refuse_header(table: Table, target: str) -> None:
    """As where files were joined end to end."""
    (at,) = table.find([target])
    labels = table.columns[at]
    if (
        labels.type != pa.large_string()
        or not pc.equal(labels, text_scalar(table.names[at])).true_count
    ):
        return
    same = np.ones(table.n_rows, bool)
    for name, column in zip(table.names, table.columns, strict=True):
        if not pa.types.is_large_string(column.type):
            return
        is_unnamed = name.startswith("Unnamed: ") & to_numpy(column.is_null())
        same &= to_numpy(pc.equal(column, text_scalar(name))) | is_unnamed
    if same.any() and len(table.names) > 1:
        raise ValueError(
            f"The header comes again in {table.place(int(same.argmax()))}. Remove that row."
        )
