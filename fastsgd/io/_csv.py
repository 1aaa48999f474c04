"""CSV and TSV text as batches of string columns. pyarrow parses; this finds header and lines."""

import codecs
import csv
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np

from fastsgd.io._arrow import arrow_csv, one_piece, pa, pc
from fastsgd.io._table import Table, folded, least_batch_bytes, quoted

MAX_ROW_BYTES = 1 << 24  # And so of a cell.
MAX_TITLE_ROWS = 100
_SNIFFED_CHARACTERS = 4096  # The sniffer's time can grow with their square.


@dataclass(frozen=True)
class Dialect:
    """How a file is written."""

    separator: str | None = None
    decimal: str = "."
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        separator = self.separator
        if separator is not None and not (
            isinstance(separator, str)
            and len(separator) == 1
            and separator.isascii()
            and not (separator.isalnum() or separator in '"\r\n\0')
        ):
            raise ValueError(f"separator must be one punctuation mark or a tab, not {separator!r}.")
        if self.decimal not in (".", ","):
            raise ValueError(f"decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            "a".encode(self.encoding)
        except (LookupError, TypeError):
            raise ValueError(
                f"encoding must be a name such as utf-8 or cp1252, not {self.encoding!r}."
            ) from None


class _Header(NamedTuple):
    names: list[str]
    separator: str
    n_lines: int  # With the title above it.


def read_csv(
    blocks: Iterator[bytes],
    source: str,
    dialect: Dialect,
    wanted: Sequence[str],
    dry: Callable[[], bool],
) -> Iterator[Table]:
    """The header is the first row with all the `wanted` names, or else the likeliest row.

    The first batch has no rows. An empty cell is null, and a row of them is left out. While
    `dry` says that the next block is not ready, no row waits for it.
    """
    if codecs.lookup(dialect.encoding).name != "utf-8":
        blocks = (text.encode() for text in codecs.iterdecode(blocks, dialect.encoding))
    try:
        yield from _tables(_whole_lines(blocks, source), source, dialect, wanted, dry)
    except UnicodeError as error:
        raise ValueError(
            f"{source} is not {dialect.encoding} text ({getattr(error, 'reason', error)}). Name "
            "its encoding with --encoding (in Python, encoding=), such as cp1252 or utf-16."
        ) from None


def _tables(
    texts: Iterator[bytes],
    source: str,
    dialect: Dialect,
    wanted: Sequence[str],
    dry: Callable[[], bool],
) -> Iterator[Table]:
    head = next(texts, b"").removeprefix(codecs.BOM_UTF8)
    while dry() and _is_title(head, source, dialect, wanted) and (more := next(texts, b"")):
        head += more
    header = _find_header(head, source, dialect, wanted)
    nothing = [pa.array([], pa.large_string())] * len(header.names)
    yield Table(header.names, nothing, 0, source, np.empty((0, 2), int), dialect.decimal)
    line, n_rows, unfinished = header.n_lines + 1, 0, b""
    texts = chain(head.split(b"\n", header.n_lines)[-1:], texts)
    least = least_batch_bytes(len(nothing))
    for text in texts:
        pieces = [unfinished, text]
        while sum(map(len, pieces)) < least and not dry() and (more := next(texts, b"")):
            pieces.append(more)
        columns, lines, unfinished = _parse(pieces, line, header, source)
        line, lines = int(lines[-1]), lines[:-1]
        if len(unfinished) > MAX_ROW_BYTES:
            raise _too_long(f"{source}, line {line}")
        if all(column.null_count for column in columns):
            filled = np.any([column.is_valid() for column in columns], axis=0)
            columns, lines = [column.filter(filled) for column in columns], lines[filled]
        places = np.column_stack([n_rows + 1 + np.arange(len(lines)), lines])
        n_rows += len(lines)
        yield Table(header.names, columns, len(lines), source, places, dialect.decimal)
    if unfinished:
        raise ValueError(f"{source}, line {line}: a quote opens in this row and is never closed.")


def _whole_lines(blocks: Iterator[bytes], source: str) -> Iterator[bytes]:
    """With every kind of line end as LF."""
    rest = b""
    for block in blocks:
        text = rest + block
        end = max(text.rfind(b"\n"), text.rfind(b"\r", 0, -1)) + 1  # A last CR may await its LF.
        text, rest = text[:end], text[end:]
        if text:
            yield text.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in text else text
        if len(rest) > MAX_ROW_BYTES:
            raise _too_long(source)
    if rest:
        yield rest.removesuffix(b"\r") + b"\n"


def _too_long(place: str) -> ValueError:
    return ValueError(
        f"{place}: a row or cell is longer than the limit of {MAX_ROW_BYTES >> 20} MiB. Is a "
        "quote left open?"
    )


def _first_lines(text: bytes) -> list[str]:
    return [f"{line.decode()}\n" for line in text.split(b"\n", 2 * MAX_TITLE_ROWS)[:-1]]


def _candidates(
    lines: list[str], source: str, dialect: Dialect, wanted: Sequence[str]
) -> list[tuple[tuple[int, ...], _Header]]:
    # A table of one column shows no separator, and gets the first.
    commas_are_data = dialect.decimal == "," or ".tsv" in source.lower()
    separators = dialect.separator or ("\t;,|" if commas_are_data else ",;\t|")
    return [_header_with(separator, lines, set(map(folded, wanted))) for separator in separators]


def _is_title(text: bytes, source: str, dialect: Dialect, wanted: Sequence[str]) -> bool:
    """Whether the header may be yet to come."""
    found = _candidates(lines := _first_lines(text), source, dialect, wanted)
    has_header = any(merit[0] if wanted else header.names[1:] for merit, header in found)
    return not has_header and len(lines) <= MAX_TITLE_ROWS


def _find_header(text: bytes, source: str, dialect: Dialect, wanted: Sequence[str]) -> _Header:
    found = _candidates(lines := _first_lines(text), source, dialect, wanted)
    best, header = max(found, key=lambda pair: pair[0])
    rivals = {each.separator: each for merit, each in found if merit == best and each.names[1:]}
    if len(rivals) > 1:
        sample = "".join(lines[header.n_lines - 1 :])[:_SNIFFED_CHARACTERS]
        try:
            header = rivals[csv.Sniffer().sniff(sample, "".join(rivals)).delimiter]
        except (csv.Error, KeyError):
            raise ValueError(
                f"{source} may be separated by {' or '.join(map(repr, rivals))}. Say which with "
                "--separator (in Python, separator=)."
            ) from None
    if not header.names:
        raise ValueError(f"{source} has no header row.")
    if any("\0" in name for name in header.names):
        raise ValueError(
            f"{source} is neither text nor Parquet. If it is text, name its encoding with "
            "--encoding (in Python, encoding=), such as utf-16-le."
        )
    return header


def _header_with(
    separator: str, lines: list[str], needed: set[str]
) -> tuple[tuple[int, ...], _Header]:
    """The best row and its merit: most needed names, then several cells, then coming first."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=separator != " ")
    best, header = (0, 0, 0), _Header([], separator, 0)
    with suppress(csv.Error):  # A cell that is far too long for a name.
        for cells in islice(reader, MAX_TITLE_ROWS + 1):
            # As pandas names them, so that a model that was fitted on its DataFrame fits the file.
            names = [cell.strip() or f"Unnamed: {k}" for k, cell in enumerate(cells)]
            n_named = len(needed.intersection(map(folded, names)))
            merit = n_named, min(sum(bool(cell.strip()) for cell in cells), 2), -reader.line_num
            if merit > best:
                best, header = merit, _Header(names, separator, reader.line_num)
            if needed and n_named == len(needed):
                break
    return best, header


def _parse(
    pieces: list[bytes], line: int, header: _Header, source: str
) -> tuple[list[Any], np.ndarray, bytes]:
    """The columns; the line where each row starts, and the next; the text of an unfinished row.

    Arrow's own streaming reader tells no lines, and takes an open quote for one long last cell.
    """
    # Whether or not a quote is open, this ends a row with too many cells, which Arrow hands back.
    ending = b'x"' + header.separator.encode() * len(header.names)
    blank: list[int] = []
    misfits: list[Any] = []

    def set_aside(row: Any) -> str:
        if not misfits and not row.text.strip(f"{header.separator} \t"):
            blank.append(row.number)
        elif len(misfits) < 2:
            misfits.append(row)
        return "skip"

    # The leading blank row makes the first line count like any other.
    buffer, numbers = _utf8([b"\n", *pieces, ending]), [str(k) for k in range(len(header.names))]
    parsed = arrow_csv.read_csv(
        buffer,
        arrow_csv.ReadOptions(use_threads=False, block_size=len(buffer) + 1, column_names=numbers),
        arrow_csv.ParseOptions(
            delimiter=header.separator, newlines_in_values=True, ignore_empty_lines=False,
            invalid_row_handler=set_aside,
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
    n_lines = np.count_nonzero(np.frombuffer(buffer, np.uint8) == ord("\n"))
    if len(misfits) > 1 or n_lines > parsed.num_rows + len(blank) + misfit.text.count("\n"):
        heights += sum(_line_breaks(column) for column in columns)
    np.add.at(heights, np.array(blank, int) - 2 - np.arange(len(blank)), 1)
    lines = line - 1 + heights.cumsum()
    if len(misfits) > 1:
        count, mend = misfit.actual_columns, "Complete the row or remove it"
        if count > len(numbers):
            mend = f"Put quotes around a cell that holds {header.separator!r}"
        raise ValueError(
            f"{source}, line {lines[misfit.number - 2 - len(blank)]}: the row has {count:,} "
            f"cell{'s' * (count > 1)}, but the header has {len(numbers):,}: {quoted(misfit.text)}. "
            f"{mend}, or name another separator with --separator (in Python, separator=)."
        )
    if len(buffer) > MAX_ROW_BYTES:
        sizes = sum(np.asarray(pc.binary_length(column).fill_null(0)) for column in columns)
        if np.max(sizes) > MAX_ROW_BYTES:
            raise _too_long(f"{source}, line {lines[np.argmax(sizes) - 1]}")
    return [column[1:] for column in columns], lines, misfit.text.encode().removesuffix(ending)


def _utf8(pieces: list[bytes]) -> Any:
    """Checked, and in Arrow's own memory, which its threads can free while Python shuts down."""
    buffer = pa.allocate_buffer(sum(map(len, pieces)))
    pa.output_stream(buffer).writelines(pieces)
    offsets = pa.py_buffer(np.array([0, len(buffer)], np.int64))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, buffer]).validate(full=True)
    except pa.ArrowInvalid:
        raise UnicodeError("invalid bytes") from None
    return buffer


def _line_breaks(column: Any) -> np.ndarray:
    _, offsets, characters = column.buffers()
    breaks = np.flatnonzero(np.frombuffer(characters or b"", np.uint8) == ord("\n"))
    return np.diff(np.searchsorted(breaks, np.frombuffer(offsets, np.int64, len(column) + 1)))
