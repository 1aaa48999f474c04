"""Parse svmlight text, on threads, into bounded batches whose columns are as written."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from fastsgd._kernels.svmlight_parse import count_marks, parse_lines
from fastsgd.core.pool import Pool
from fastsgd.io._counts import CountsLine
from fastsgd.io._errors import BadLine, Fault, explain
from fastsgd.io._limits import MAX_UNDECLARED_COLUMN
from fastsgd.io._lines import line_blocks, lines_before_range
from fastsgd.io._live import is_dry
from fastsgd.io._options import ReadOptions
from fastsgd.io._streams import File, file_name, open_to_read

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class RawBatch:
    """CSR rows with sorted, distinct, unshifted columns. The batch owns its arrays."""

    indptr: NDArray[np.int32]
    columns: NDArray[np.int32]
    values: np.ndarray
    label_indptr: NDArray[np.int32]  # one label a row, unless multilabel
    labels: NDArray[np.float64]
    query_ids: NDArray[np.int64]  # empty unless asked for
    n_lines: int
    n_bytes: int
    lowest_column: int  # 2^31 - 1 with no entries
    highest_column: int  # -1 with no entries
    highest_column_line: int  # counted from the first line read
    declared_columns: int = 0  # by a first line of counts

    @property
    def n_rows(self) -> int:
        return len(self.indptr) - 1


def read_raw_batches(f: File, options: ReadOptions) -> Generator[RawBatch, None, None]:
    """Give the rows of `f` in order, a block of text at a time; no batch is empty.

    `zero_based` and `n_features` only set which columns are refused.
    """
    parse = partial(_parse_block, rules=_kernel_rules(options), options=options)
    lines, counts = 0, CountsLine(file_name(f), options)
    with open_to_read(f) as stream:
        blocks = counts.taken_from(line_blocks(stream, options.offset, options.length))
        dry = partial(is_dry, stream)
        with closing(_map_in_order(parse, blocks, options.n_threads, dry)) as batches:
            for batch in batches:
                if isinstance(batch, BadLine):
                    skipped = lines_before_range(stream, options.offset)
                    raise batch.error(file_name(f), skipped + lines)
                batch.highest_column_line += lines
                lines += batch.n_lines
                if batch.n_rows:
                    batch.declared_columns = counts.columns
                    counts.add(
                        batch.labels, batch.n_rows, batch.lowest_column, batch.highest_column
                    )
                    yield batch
    counts.finish()


def _map_in_order(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    n_threads: int,
    dry: Callable[[], bool],
) -> Generator[Result, None, None]:
    """Unlike Executor.map, take only a few items ahead of the consumer, and none while `dry`."""
    if n_threads == 1:
        yield from map(function, items)
        return
    with Pool(n_threads, "fastsgd-svmlight") as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            while len(running) > 2 * n_threads or (running and dry()):
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


def _kernel_rules(options: ReadOptions) -> dict[str, float]:
    lowest_value, highest_value = _value_range(options.dtype)
    highest_column = MAX_UNDECLARED_COLUMN
    if options.n_features is not None:
        highest_column = options.n_features - (options.zero_based is True)
    return {
        "lowest_column": int(options.zero_based is False),
        "highest_column": highest_column,
        "lowest_value": lowest_value,
        "highest_value": highest_value,
        "whole_values": options.dtype.kind != "f",
        "multilabel": options.multilabel,
        "needs_query_id": options.query_id,
    }


def _value_range(dtype: np.dtype) -> tuple[float, float]:
    if dtype.kind == "b":
        return 0, 1
    if dtype.kind in "iu":
        # Values are parsed as float64, where 2^53 may already be a rounded 2^53 + 1.
        return max(np.iinfo(dtype).min, 1 - 2**53), min(np.iinfo(dtype).max, 2**53 - 1)
    # From halfway between the largest float32 and 2^128, a value rounds to infinity.
    highest = np.nextafter(2.0**128 - 2.0**103, 0) if dtype == np.float32 else np.finfo(float).max
    return -float(highest), float(highest)


def _parse_block(
    text: bytearray | BadLine, rules: dict[str, float], options: ReadOptions
) -> RawBatch | BadLine:
    if isinstance(text, BadLine):
        return text
    newlines, colons, commas = count_marks(text)
    indptr = np.empty(newlines + 1, np.int32)
    columns = np.empty(colons, np.int32)
    values = np.empty(colons)
    label_indptr = np.empty(newlines + 1, np.int32)
    labels = np.empty(newlines + (commas if options.multilabel else 0))
    query_ids = np.empty(newlines if options.query_id else 0, np.int64)
    sort_space = np.empty((colons, 2))
    found = parse_lines(
        text, rules, indptr, columns, values, label_indptr, labels, query_ids, sort_space
    )
    if found["fault"]:
        return explain(
            Fault(found["fault"]), found["lines"], text[found["fault_offset"] :], options
        )
    return RawBatch(
        indptr=indptr[: found["rows"] + 1],
        columns=columns[: found["entries"]],
        values=values[: found["entries"]].astype(options.dtype, copy=False),
        label_indptr=label_indptr[: found["rows"] + 1],
        labels=labels[: found["labels"]],
        query_ids=query_ids[: found["rows"]],
        n_lines=found["lines"],
        n_bytes=len(text),
        lowest_column=found["lowest_column"],
        highest_column=found["highest_column"],
        highest_column_line=found["highest_column_line"],
    )
