"""Which row of CSV text is the header, and which mark separates its cells."""

import csv
import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from fastsgd.io._dialect import Dialect
from fastsgd.io._table import folded, quoted

MAX_TITLE_ROWS = 100
_SNIFFED_CHARACTERS = 4096  # The sniffer's time can grow with their square.
_NUMBER = re.compile(r"[-+]?[\d.,]+")


class Header(NamedTuple):
    names: list[str]
    separator: str
    n_lines: int  # With the title above it.
    n_named: int = 0  # Of the names that are wanted.
    passed_line: int = 0  # The first above it that has the shape of a row.

    @property
    def merit(self) -> tuple[int, int, int]:
        return self.n_named, min(len(self.names), 2), -self.n_lines


class _Row(NamedTuple):
    cells: list[str]
    line: int  # Its last.
    names: list[str]  # As pandas names them, so that a model of its DataFrame fits the file.
    n_filled: int
    n_named: int

    def is_as_full_as(self, other: "_Row") -> bool:
        """pandas leaves the name of its index empty."""
        return self.n_filled + (not self.cells[0]) >= other.n_filled


def find_header(text: bytes, source: str, dialect: Dialect, wanted: Sequence[str]) -> Header:
    """The row with the most `wanted` names that is neither a title nor a row of the table."""
    found = _candidates(lines := _first_lines(text), source, dialect, wanted)
    header = max(found, key=lambda each: each.merit)
    rivals = {each.separator: each for each in found if each.merit == header.merit}
    if len(rivals) > 1 and header.names[1:]:
        sample = "".join(lines[header.n_lines - 1 :])[:_SNIFFED_CHARACTERS]
        try:
            header = rivals[csv.Sniffer().sniff(sample, "".join(rivals)).delimiter]
        except (csv.Error, KeyError):
            raise ValueError(
                f"{source} may be separated by {' or '.join(map(repr, rivals))}. Say which with "
                f"{dialect.option('separator')}."
            ) from None
    if not header.names:
        raise ValueError(f"{source} has no header row.")
    if any("\0" in name for name in header.names):
        raise ValueError(
            f"{source} is neither text nor Parquet. If it is text, name its encoding, as in "
            f"{dialect.option('encoding', 'utf-16-le')}."
        )
    if line := header.passed_line:
        warnings.warn(
            f"{source}: the header is taken to be line {header.n_lines}, so all above it is left "
            f"out, such as line {line}: {quoted(lines[line - 1].strip())}.",
            stacklevel=1,
        )
    return header


def is_title(text: bytes, source: str, dialect: Dialect, wanted: Sequence[str]) -> bool:
    """Whether the header may be yet to come."""
    found = _candidates(lines := _first_lines(text), source, dialect, wanted)
    least = min(len(wanted), 2)
    has_header = any(each.n_named >= least if wanted else each.names[1:] for each in found)
    return not has_header and len(lines) <= MAX_TITLE_ROWS


def _first_lines(text: bytes) -> list[str]:
    return [f"{line.decode()}\n" for line in text.split(b"\n", 2 * MAX_TITLE_ROWS)[:-1]]


def _candidates(
    lines: list[str], source: str, dialect: Dialect, wanted: Sequence[str]
) -> list[Header]:
    # A table of one column shows no separator, and gets the first.
    commas_are_data = "," in (dialect.decimal, dialect.thousands) or ".tsv" in source.lower()
    separators = dialect.separator or ("\t;,|" if commas_are_data else ",;\t|")
    needed = set(map(folded, wanted))
    readers = {mark: _rows(lines, mark, dialect.quotes, needed) for mark in separators}
    tops = {mark: list(islice(reader, 2)) for mark, reader in readers.items()}
    if not any(_is_plain(rows, len(needed)) for rows in tops.values()):
        for mark, reader in readers.items():
            tops[mark] += islice(reader, MAX_TITLE_ROWS + 20)
    return [
        _header_among(rows, mark, needed) if rows else Header([], mark, 0)
        for mark, rows in tops.items()
    ]


def _is_plain(rows: list[_Row], n_needed: int) -> bool:
    """Whether the first is surely the header."""
    if not rows or rows[0].n_named < n_needed or rows[0].n_filled < 2:
        return False
    return len(rows[0].cells) == len(rows[-1].cells) <= rows[0].n_filled + (not rows[0].cells[0])


def _rows(lines: list[str], separator: str, quotes: bool, needed: set[str]) -> Iterator[_Row]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        skipinitialspace=separator != " ",
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
    )
    with suppress(csv.Error):  # A cell that is far too long for a name.
        for written in reader:
            cells = [cell.strip() for cell in written]
            names = [cell or f"Unnamed: {k}" for k, cell in enumerate(cells)]
            if n_filled := sum(map(bool, cells)):
                n_named = len(needed.intersection(map(folded, names)))
                yield _Row(cells, reader.line_num, names, n_filled, n_named)


def _header_among(rows: list[_Row], separator: str, needed: set[str]) -> Header:
    def merit(k: int) -> tuple[int, bool]:
        heads_rows = len(rows[k].cells) == len(rows[min(k + 1, len(rows) - 1)].cells)
        return rows[k].n_named, rows[k].n_filled > 1 and (heads_rows or not k)

    at = max(range(min(len(rows), MAX_TITLE_ROWS + 1)), key=merit)
    row = rows[at]
    # A title may hold the target's name too, but a fuller row of other names follows it.
    fullest = max(rows[at:], key=lambda each: each.n_filled)
    below = next(each for each in rows[at:] if each.is_as_full_as(fullest))
    may_replace = below.n_named >= row.n_named or row.n_filled == 1 < len(row.cells)
    if below is not row and may_replace and len(below.cells) == len(rows[-1].cells):
        others = [cell for cell in below.cells if folded(cell) not in needed]
        if not (any(map(_NUMBER.fullmatch, others)) or _recurs(below, rows, needed)):
            row, at = below, rows.index(below)
    # So may a row of the table, as a label. Its cells or its neighbour's then recur.
    alike = (each for each in rows[:at] if len(each.cells) == len(row.cells))
    above = [each for each in alike if each.n_filled > 1 and each.is_as_full_as(row)]
    if above and (_recurs(row, rows) or (above[1:] and _recurs(above[-1], rows[at:]))):
        row, above = above[0], []
    return Header(row.names, separator, row.line, row.n_named, above[0].line if above else 0)


def _recurs(row: _Row, rows: list[_Row], apart_from: Collection[str] = ()) -> bool:
    """Whether one of its cells stands in the same column of another row."""
    own = {(k, cell) for k, cell in enumerate(row.cells) if cell and folded(cell) not in apart_from}
    return any(each is not row and not own.isdisjoint(enumerate(each.cells)) for each in rows)
