"""Reads a zip file whose members are stored uncompressed, as a model file's are.

Importing `zipfile` would take a sixth of what a new process adds to NumPy before it can predict.
"""

import os
import struct
import zlib
from typing import IO, NamedTuple

_END, _END_64, _ENTRY, _HEADER = b"PK\5\6", b"PK\6\6", b"PK\1\2", b"PK\3\4"
_END_BYTES, _END_64_BYTES, _LONGEST_COMMENT = 22, 56 + 20, 0xFFFF
_ENTRY_FIELDS = struct.Struct("<4s6xH4xLLLHHH8xL")
_HEADER_FIELDS = struct.Struct("<4s22xHH")
_SEE_EXTRA = 0xFFFFFFFF  # The number needs 64 bits.


class Entry(NamedTuple):
    compressed: bool
    crc: int
    size: int
    place: int  # Of its header.


class StoredZip:
    """Bytes that are not what they should be raise ValueError or struct.error."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._size = file, file.seek(0, os.SEEK_END)
        self.entries: dict[str, Entry] = {}
        directory, shift = self._directory()
        at = 0
        while at < len(directory):
            mark, method, crc, stored, size, *lengths, place = _ENTRY_FIELDS.unpack_from(
                directory, at
            )
            if mark != _ENTRY:
                raise ValueError("a bad entry in its directory")
            at += _ENTRY_FIELDS.size
            name, extra = directory[at : at + lengths[0]], at + lengths[0]
            numbers = _widened([size, stored, place], directory[extra : extra + lengths[1]])
            entry = Entry(method != 0, crc, numbers[1], numbers[2] + shift)
            self.entries[name.decode(errors="replace")] = entry
            at += sum(lengths)

    def contents(self, entry: Entry) -> bytes:
        mark, *lengths = _HEADER_FIELDS.unpack(self._read(entry.place, _HEADER_FIELDS.size))
        contents = self._read(entry.place + _HEADER_FIELDS.size + sum(lengths), entry.size)
        if mark != _HEADER or zlib.crc32(contents) != entry.crc:
            raise ValueError("a bad CRC-32")
        return contents

    def _directory(self) -> tuple[bytes, int]:
        """And how far all has moved from the places that it lists, by being cut out or added on."""
        start = max(self._size - _END_64_BYTES - _END_BYTES - _LONGEST_COMMENT, 0)
        tail = self._read(start, self._size - start)
        if (end := tail.rfind(_END, 0, max(len(tail) - _END_BYTES + len(_END), 0))) < 0:
            raise ValueError("not a zip file")
        size, place = struct.unpack_from("<12xLL", tail, end)
        if end >= _END_64_BYTES and tail.startswith(_END_64, end - _END_64_BYTES):
            size, place = struct.unpack_from("<40xQQ", tail, end := end - _END_64_BYTES)
        return self._read(start + end - size, size), start + end - size - place

    def _read(self, place: int, size: int) -> bytes:
        if not 0 <= place <= self._size - size:
            raise ValueError("a part lies outside the file")
        self._file.seek(place)
        return self._file.read(size)


def _widened(numbers: list[int], extra: bytes) -> list[int]:
    """Those that did not fit their fields follow each other in the extra field of kind 1."""
    while _SEE_EXTRA in numbers:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == 1:
            wide = iter(struct.unpack_from(f"<4x{numbers.count(_SEE_EXTRA)}Q", extra))
            return [next(wide) if number == _SEE_EXTRA else number for number in numbers]
        extra = extra[4 + size :]
    return numbers
