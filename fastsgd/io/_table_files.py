"""CSV, TSV and Parquet files as tables: in batches, whole, or kept on disk for more passes."""

import io
import lzma
import os
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import partial
from itertools import chain, groupby
from typing import IO, TYPE_CHECKING

import numpy as np

from fastsgd.io._arrow import coded_if_repeating, from_numpy, pa, to_numpy, uuids_as_text
from fastsgd.io._csv import read_csv
from fastsgd.io._dialect import Dialect
from fastsgd.io._live import is_dry
from fastsgd.io._streams import File, file_name, open_to_read
from fastsgd.io._table import Batches, Table, least_batch_bytes

if TYPE_CHECKING:
    from pyarrow.parquet import ParquetFile

MAX_COLUMNS = 1 << 14
BLOCK_BYTES = 1 << 20
_MOST_PARQUET_ROWS = 1 << 14  # In a batch. Repeated strings take more memory than the file says.
_PARQUET_START = b"PAR1\x15"  # Its mark, and the first byte of any page or footer.
_WORKBOOK_STARTS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # .xlsx and .ods, and .xls.

Advance = Callable[[int], object]  # Is told the number of bytes just read.


def read_tables(
    files: Iterable[File],
    dialect: Dialect,
    wanted: Sequence[str],
    advance: Advance = lambda n_bytes: None,
) -> Generator[Table, None, None]:
    """Each file's header, as a table with no rows, and then its rows in batches.

    The `wanted` names must be there, and tell the header from a title.
    """
    for file in files:
        yield from _read_file(file, dialect, wanted, advance)


def _read_file(
    file: File, dialect: Dialect, wanted: Sequence[str], advance: Advance
) -> Iterator[Table]:
    source = file_name(file)
    with open_to_read(file) as stream:
        blocks = _blocks(stream, source, advance)
        first = next(blocks, b"")
        blocks = chain([first], blocks)
        if first.startswith(_PARQUET_START):
            whole = isinstance(stream, io.BufferedReader) and stream.seekable()
            batches = _read_parquet(stream if whole else None, blocks, source, dialect)
        elif first.startswith(_WORKBOOK_STARTS):
            raise ValueError(f"{source} is a workbook or a zip file. Save its table as CSV.")
        else:
            batches = read_csv(blocks, source, dialect, wanted, partial(is_dry, stream))
        header = next(batches)
        if len(header.names) > MAX_COLUMNS:
            raise ValueError(
                f"{source} has {len(header.names):,} columns, past the limit of {MAX_COLUMNS:,}."
            )
        header.find(wanted)
        yield header
        yield from (batch for batch in batches if batch.n_rows)


def joined(batches: Iterable[Table]) -> list[Table]:
    """One table for each run of batches from the same file."""
    tables = []
    for _, run in groupby(batches, lambda batch: (batch.source, batch.names, _types(batch))):
        pieces = list(run)
        pieces_of = zip(*(piece.columns for piece in pieces), strict=True)
        columns = [pa.concat_arrays(column) for column in pieces_of]
        places = np.concatenate([piece.places for piece in pieces])
        tables.append(replace(pieces[0], columns=columns, n_rows=len(places), places=places))
    return tables


def taken(batches: Iterable[Table], rows: np.ndarray) -> list[Table]:
    """The rows of these ascending numbers, in as few tables as may be."""
    pieces, first = [], 0
    for batch in batches:
        assert batch.places is not None
        low, high = rows.searchsorted([first, first + batch.n_rows])
        if len(own := rows[low:high] - first):
            columns = [column.take(from_numpy(own)) for column in batch.columns]
            columns = [
                each.dictionary_decode() if pa.types.is_dictionary(each.type) else each
                for each in columns
            ]
            pieces.append(
                replace(batch, columns=columns, n_rows=len(own), places=batch.places[own])
            )
        first += batch.n_rows
    return joined(pieces)


def spooled(batches: Iterable[Table], file: IO[bytes]) -> Batches:
    """Parsed once into a scratch file: a pipe can be read again, and no pass sees other rows."""
    outlines = []
    for batch in batches:
        assert batch.places is not None
        columns = map(coded_if_repeating, batch.columns)
        record = pa.record_batch(
            [*columns, *map(from_numpy, batch.places.T)], [*batch.names, "", ""]
        )
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, record.schema) as writer:
            writer.write_batch(record)
        outline = replace(batch, columns=(), places=None)
        outlines.append((file.tell(), file.write(sink.getvalue()), outline))
    file.flush()

    def read() -> Iterator[Table]:
        for start, size, outline in outlines:
            record = pa.ipc.open_stream(os.pread(file.fileno(), size, start)).read_next_batch()
            places = np.column_stack([*map(to_numpy, record.columns[-2:])])
            yield replace(outline, columns=record.columns[:-2], places=places)

    return Batches(read)


def _types(batch: Table) -> list[pa.DataType]:
    return [column.type for column in batch.columns]


def _blocks(stream: IO[bytes], source: str, advance: Advance) -> Iterator[bytes]:
    read = getattr(stream, "read1", stream.read)
    while True:
        pieces, size = [], 0
        try:
            while size < BLOCK_BYTES and (piece := read(BLOCK_BYTES - size)):
                pieces.append(piece)
                size += len(piece)
                if is_dry(stream):
                    break
        except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise ValueError(f"{source} is cut short or damaged: {error}") from None
        if not size:
            return
        advance(size)
        yield b"".join(pieces)


def _read_parquet(
    file: IO[bytes] | None, blocks: Iterator[bytes], source: str, dialect: Dialect
) -> Iterator[Table]:
    """Parquet is read from its end, so without a file to seek in, the blocks go into one."""
    from pyarrow import parquet

    with ExitStack() as stack:
        if file is None:
            file = stack.enter_context(tempfile.TemporaryFile())
            file.writelines(blocks)
        try:
            # Spark's INT96 times would wrap round after 2262, as nanoseconds.
            reader = parquet.ParquetFile(
                file, buffer_size=1 << 16, pre_buffer=False, coerce_int96_timestamp_unit="us"
            )
            yield from _parquet_batches(reader, source, dialect)
        except (pa.ArrowException, OSError, UnicodeError) as error:
            if isinstance(error, MemoryError):
                raise
            raise ValueError(f"{source} cannot be read as Parquet: {error}") from None


def _parquet_batches(reader: "ParquetFile", source: str, dialect: Dialect) -> Iterator[Table]:
    schema, facts = reader.schema_arrow, reader.metadata
    # pandas stores an index that has no name as such a column.
    kept = [k for k, name in enumerate(schema.names) if not name.startswith("__index_level_")]
    names = [schema.names[k].strip() for k in kept]
    nothing = [_plain(pa.nulls(0, schema.types[k])) for k in kept]
    categories = _declared_categories(schema)
    empty = Table(names, nothing, 0, source, np.empty((0, 2), int), dialect, None, categories)
    yield empty
    n_bytes = sum(facts.row_group(k).total_byte_size for k in range(facts.num_row_groups))
    batch_bytes = max(BLOCK_BYTES, least_batch_bytes(len(names)))
    size = min(batch_bytes * facts.num_rows // max(n_bytes, 1) + 1, _MOST_PARQUET_ROWS)
    n_rows = 0
    for batch in reader.iter_batches(size, use_threads=False):
        batch.validate(full=True)
        places = np.zeros((batch.num_rows, 2), int)
        places[:, 0] = n_rows + 1 + np.arange(batch.num_rows)
        n_rows += batch.num_rows
        columns = [_plain(batch.column(k)) for k in kept]
        yield replace(empty, columns=columns, n_rows=len(places), places=places)


def _declared_categories(schema: pa.Schema) -> frozenset[str]:
    """Arrow restores only dictionaries of strings. pandas notes the others."""
    names = [field.name for field in schema if pa.types.is_dictionary(field.type)]
    with suppress(ValueError, KeyError, TypeError):
        notes = schema.pandas_metadata["columns"]
        names += [str(note["name"]) for note in notes if note["pandas_type"] == "categorical"]
    return frozenset(name.strip() for name in names)


def _plain(column: pa.Array) -> pa.Array:
    """With text of one type, so that batches join and labels are strings."""
    if pa.types.is_dictionary(column.type):
        column = _plain(column.dictionary).take(column.indices)
    if column.type in (pa.binary(), pa.large_binary(), pa.binary_view()):
        with suppress(pa.ArrowInvalid):  # Bytes that are no text may lie in a column of no use.
            return column.cast(pa.large_string())
    is_text = column.type in (pa.string(), pa.string_view())
    return column.cast(pa.large_string()) if is_text else uuids_as_text(column)
