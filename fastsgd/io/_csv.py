"""CSV and TSV text as batches of string columns. pyarrow parses; this keeps track of the lines."""

import codecs
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np

from fastsgd._kernels.quotes import check_quotes, count_marks
from fastsgd.io._arrow import arrow_csv, from_numpy, from_strings, one_piece, pa, to_numpy
from fastsgd.io._dialect import Dialect
from fastsgd.io._header import Header, find_header, is_title
from fastsgd.io._table import Table, least_batch_bytes, quoted

MAX_ROW_BYTES = 1 << 24  # And so of a cell.


def read_csv(
    blocks: Iterator[bytes],
    source: str,
    dialect: Dialect,
    wanted: Sequence[str],
    dry: Callable[[], bool],
) -> Iterator[Table]:
    """The `wanted` names tell the header from a title.

    The first batch has no rows. An empty cell is null, and a row of them is left out. While
    `dry` says that the next block is not ready, no row waits for it.
    """
    if codecs.lookup(dialect.encoding).name != "utf-8":
        blocks = (text.encode() for text in codecs.iterdecode(blocks, dialect.encoding))
    try:
        yield from _tables(_whole_lines(blocks, source, dialect), source, dialect, wanted, dry)
    except UnicodeError as error:
        raise ValueError(
            f"{source} is not {dialect.encoding} text ({getattr(error, 'reason', error)}). Name "
            f"its encoding with {dialect.option('encoding')}, such as cp1252 or utf-16."
        ) from None


def _tables(
    texts: Iterator[bytes],
    source: str,
    dialect: Dialect,
    wanted: Sequence[str],
    dry: Callable[[], bool],
) -> Iterator[Table]:
    head = next(texts, b"").removeprefix(codecs.BOM_UTF8)
    while dry() and is_title(head, source, dialect, wanted) and (more := next(texts, b"")):
        head += more
    header = find_header(head, source, dialect, wanted)
    nothing = [from_strings([])] * len(header.names)
    empty = Table(header.names, nothing, 0, source, np.empty((0, 2), int), dialect)
    *top, rest = head.split(b"\n", header.n_lines)
    if dialect.quotes:
        _check_quotes(_utf8([b"\n".join(top)]), 0, 1, header, empty)
    yield empty
    line, n_rows, unfinished = header.n_lines + 1, 0, b""
    texts = chain([rest], texts)
    least = least_batch_bytes(len(nothing))
    for text in texts:
        pieces = [unfinished, text]
        while sum(map(len, pieces)) < least and not dry() and (more := next(texts, b"")):
            pieces.append(more)
        columns, lines, unfinished = _parse(pieces, line, header, empty)
        line, lines = int(lines[-1]), lines[:-1]
        if len(unfinished) > MAX_ROW_BYTES:
            raise _too_long(f"{source}, line {line}", dialect)
        if all(column.null_count for column in columns):
            filled = np.any([to_numpy(column.is_valid()) for column in columns], axis=0)
            kept = from_numpy(filled)
            columns, lines = [column.filter(kept) for column in columns], lines[filled]
        places = np.column_stack([n_rows + 1 + np.arange(len(lines)), lines])
        n_rows += len(lines)
        yield replace(empty, columns=columns, n_rows=len(lines), places=places)
    if unfinished:
        raise ValueError(
            f"{source}, line {line}: a quote opens in this row and is never closed. "
            + _if_quotes_are_text(dialect)
        )


def _whole_lines(blocks: Iterator[bytes], source: str, dialect: Dialect) -> Iterator[bytes]:
    """With every kind of line end as LF."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1  # A last CR may await its LF.
        text, rest = text[:end], text[end:]
        if text:
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
        if len(rest) > MAX_ROW_BYTES:
            raise _too_long(source, dialect)
    if rest:
        yield rest.removesuffix(b"\r") + b"\n"


def _too_long(place: str, dialect: Dialect) -> ValueError:
    return ValueError(
        f"{place}: a row or cell is longer than the limit of {MAX_ROW_BYTES >> 20} MiB."
        + f" A quote may be left open. {_if_quotes_are_text(dialect)}" * dialect.quotes
    )


def _if_quotes_are_text(dialect: Dialect) -> str:
    return f"If quotes are plain text in this file, pass {dialect.option('quotes', False)}."


def _check_quotes(buffer: pa.Buffer, n_extra: int, line: int, header: Header, file: Table) -> None:
    """`buffer` starts with `line`, and ends with so many bytes that are not the file's."""
    dialect, size = file.dialect, len(buffer) - n_extra
    runs_on, swallows = check_quotes(
        buffer, size, ord(header.separator), len(header.names), dialect.padded_quotes
    )

    def place(at: int) -> str:
        start = buffer[at:size][:400].to_pybytes().decode(errors="ignore").partition("\n")[0]
        number = line + count_marks(buffer[:at])[0]
        return f"{file.source}, line {number}: the quoted cell that starts as {quoted(start)}"

    if runs_on >= 0:
        raise ValueError(
            f"{place(runs_on)} spans lines and goes on after its closing quote. "
            f"{_if_quotes_are_text(dialect)} Otherwise double each quote within a quoted cell."
        )
    if swallows >= 0:
        warnings.warn(
            f"{place(swallows)} takes in lines that look like rows. {_if_quotes_are_text(dialect)}",
            stacklevel=1,
        )


def _parse(
    pieces: list[bytes], line: int, header: Header, file: Table
) -> tuple[list[pa.Array], np.ndarray, bytes]:
    """The columns; the line where each row starts, and the next; the text of an unfinished row.

    Arrow's own streaming reader tells no lines, and takes an open quote for one long last cell.
    """
    # Whether or not a quote is open, this ends a row with too many cells, which Arrow hands back.
    ending = b'x"' + header.separator.encode() * len(header.names)
    blank: list[int] = []
    misfits: list[arrow_csv.InvalidRow] = []

    def set_aside(row: arrow_csv.InvalidRow) -> str:
        if not misfits and not row.text.strip(f"{header.separator} \t"):
            blank.append(row.number)
        elif len(misfits) < 2:
            misfits.append(row)
        return "skip"

    # The leading blank row makes the first line count like any other.
    buffer, numbers = _utf8([b"\n", *pieces, ending]), [str(k) for k in range(len(header.names))]
    dialect, (n_lines, n_padded) = file.dialect, count_marks(buffer)
    if checked := dialect.quotes and n_padded:
        _check_quotes(buffer, len(ending), line - 1, header, file)
    parsed = arrow_csv.read_csv(
        buffer,
        arrow_csv.ReadOptions(use_threads=False, block_size=len(buffer) + 1, column_names=numbers),
        arrow_csv.ParseOptions(
            delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False,
            invalid_row_handler=set_aside, quote_char='"' if dialect.quotes else False,
        ),
        arrow_csv.ConvertOptions(
            check_utf8=False, column_types=dict.fromkeys(numbers, pa.large_string()),
            null_values=[""], strings_can_be_null=True,
            # A lone "" is how a table of one column writes a gap.
            quoted_strings_can_be_null=len(numbers) > 1,
        ),
    )  # fmt: skip
    columns, misfit = [one_piece(column) for column in parsed.columns], misfits[0]

    heights = np.ones(parsed.num_rows, np.int64)
    if len(misfits) > 1 or n_lines > parsed.num_rows + len(blank) + misfit.text.count("\n"):
        if dialect.quotes and not checked:
            _check_quotes(buffer, len(ending), line - 1, header, file)
        heights += sum(_line_breaks(column) for column in columns)
    np.add.at(heights, np.array(blank, int) - 2 - np.arange(len(blank)), 1)
    lines = line - 1 + heights.cumsum()
    if len(misfits) > 1:
        place = f"{file.source}, line {lines[misfit.number - 2 - len(blank)]}"
        raise ValueError(f"{place}: {_describe_misfit(misfit, header.separator, dialect)}")
    if len(buffer) > MAX_ROW_BYTES:
        sizes = sum(np.diff(_offsets(column)) for column in columns)
        if np.max(sizes) > MAX_ROW_BYTES:
            raise _too_long(f"{file.source}, line {lines[np.argmax(sizes) - 1]}", dialect)
    return [column[1:] for column in columns], lines, misfit.text.encode().removesuffix(ending)


def _describe_misfit(row: arrow_csv.InvalidRow, separator: str, dialect: Dialect) -> str:
    count, expected = row.actual_columns, row.expected_columns
    mend = "Complete the row or remove it"
    if dialect.quotes and f'{separator} "' in row.text:
        mend = "Remove the space before the quote that opens a cell"
    elif count > expected:
        mend = f"Put quotes around a cell that holds {separator!r}"
        mend += f" and drop {dialect.option('quotes', False)}" * (not dialect.quotes)
    return (
        f"the row has {count:,} cell{'s' * (count > 1)}, but the header has {expected:,}: "
        f"{quoted(row.text)}. {mend}, or name another separator with {dialect.option('separator')}."
        + f" {_if_quotes_are_text(dialect)}"
        * (dialect.quotes and '"' in row.text)
    )


def _utf8(pieces: list[bytes]) -> pa.Buffer:
    """Checked, and in Arrow's own memory, which its threads can free while Python shuts down."""
    buffer = pa.allocate_buffer(sum(map(len, pieces)))
    pa.output_stream(buffer).writelines(pieces)
    offsets = pa.py_buffer(np.array([0, len(buffer)], np.int64))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, buffer]).validate(full=True)
    except pa.ArrowInvalid:
        raise UnicodeError("invalid bytes") from None
    return buffer


def _line_breaks(column: pa.Array) -> np.ndarray:
    breaks = np.flatnonzero(np.frombuffer(column.buffers()[2] or b"", np.uint8) == ord("\n"))
    return np.diff(np.searchsorted(breaks, _offsets(column)))


def _offsets(column: pa.Array) -> np.ndarray:
    return np.frombuffer(column.buffers()[1], np.int64, len(column) + 1)
