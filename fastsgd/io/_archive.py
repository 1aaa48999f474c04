"""A tree of JSON values and arrays in one zip file, as in docs/reference/model-files.md."""

import io
import json
import math
import os
import tokenize
import zipfile
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from types import SimpleNamespace
from typing import IO, NamedTuple, NoReturn, Self, TypeAlias, TypeVar, cast

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.arrays import aligned_copy, aligned_zeros, row_blocks
from fastsgd.core.sparse_weights import (
    SparseWeights,
    Stored,
    count_above,
    entries,
    is_smaller_sparse,
)
from fastsgd.io._streams import borrow

# Fields on their way to a file. Each is a JSON value, an array, or a list or tree of such.
Tree: TypeAlias = dict[str, object]
T = TypeVar("T")

TREE = "model.json"
FLOATS = ("float32", "float64")
_NOT_FINITE = ("inf", "-inf", "nan")
# What zipfile, json and NumPy raise on bytes that are not what they should be.
_DECODING_ERRORS = (
    zipfile.BadZipFile, EOFError, ValueError, TypeError, RuntimeError, OverflowError,
    SyntaxError, tokenize.TokenError,
)  # fmt: skip


class Damaged(ValueError):
    """The message is a cause, to be put behind the file's name."""


class _Member(NamedTuple):
    """An array that is written a piece at a time, and so never copied whole."""

    shape: tuple[int, ...]
    dtype: np.dtype
    pieces: Callable[[], Iterator[np.ndarray]]


Members: TypeAlias = dict[str, _Member]


def flatten(tree: object, members: Members, place: str = "") -> object:
    """Plain JSON values. Each array moves into `members`, and leaves its description."""
    if isinstance(tree, Mapping):
        return {key: flatten(item, members, f"{place}{key}.") for key, item in tree.items()}
    if isinstance(tree, list):
        return [flatten(item, members, f"{place}{k}.") for k, item in enumerate(tree)]
    if isinstance(tree, Stored):
        return _describe(tree, members, place)
    tree = tree.item() if isinstance(tree, np.generic) else tree
    return str(tree) if isinstance(tree, float) and not math.isfinite(tree) else tree


def position_type(shape: tuple[int, ...]) -> np.dtype:
    return np.dtype("<u4" if math.prod(shape) <= 2**32 else "<u8")


def is_mostly_zeros(array: Stored, used: int) -> bool:
    """Whether its non-zeros with their positions take clearly less room than all of it."""
    size, each = math.prod(array.shape), array.dtype.itemsize
    return used * (each + position_type(array.shape).itemsize) < 0.75 * size * each


def _describe(array: Stored, members: Members, place: str) -> Tree:
    used, dtype = count_above(array), array.dtype.newbyteorder("<")
    described: Tree = {"shape": list(array.shape), "values": f"{place}npy", "positions": None}
    if not is_mostly_zeros(array, used):
        whole = array.toarray() if isinstance(array, SparseWeights) else array
        members[f"{place}npy"] = _Member(tuple(array.shape), dtype, lambda: row_blocks(whole))
        return described
    members[f"{place}positions.npy"] = _Member(
        (used,), position_type(array.shape), lambda: (places for places, _ in entries(array))
    )
    members[f"{place}npy"] = _Member((used,), dtype, lambda: (some for _, some in entries(array)))
    return described | {"positions": f"{place}positions.npy"}


def write_archive(file: IO[bytes], tree: object, members: Members) -> None:
    """Takes what `flatten` gives. Members carry no date, so equal trees give equal bytes."""
    # A file that appends cannot go back to fill in sizes, as zipfile would.
    if "a" in str(getattr(file, "mode", "")):
        file = cast(IO[bytes], SimpleNamespace(write=file.write, flush=file.flush))
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(TREE), json.dumps(tree, indent=1, allow_nan=False))
        for name, array in members.items():
            with archive.open(zipfile.ZipInfo(name), "w", force_zip64=True) as member:
                header = {"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}
                np.lib.format.write_array_header_1_0(member, header)
                for piece in array.pieces():
                    member.write(
                        np.ascontiguousarray(piece, array.dtype).ravel().view(np.uint8).data
                    )


@contextmanager
def read_archive(source: str | os.PathLike[str] | IO[bytes]) -> Iterator["Section"]:
    is_path = isinstance(source, str | bytes | os.PathLike)
    with open(source, "rb") if is_path else borrow(source, "rb", "read") as file:  # type: ignore[arg-type]
        whole = file.seekable() and not file.tell()
        members = _StoredMembers(file if whole else io.BytesIO(file.read()))
        with _decoding(TREE):
            tree = json.loads(members.contents(TREE))
        yield Section(tree, members)


@contextmanager
def _decoding(what: str) -> Iterator[None]:
    try:
        yield
    except Damaged:
        raise
    except _DECODING_ERRORS as error:
        raise Damaged(f"{what} is truncated, corrupt or of another format ({error})") from None


class _StoredMembers:
    def __init__(self, file: IO[bytes]) -> None:
        self._size = file.seek(0, os.SEEK_END)
        with _decoding("it"):
            self._archive = zipfile.ZipFile(file)

    def contents(self, name: str) -> bytes:
        """Checked against its CRC. Nothing is compressed, so nothing outgrows the file."""
        try:
            info = self._archive.getinfo(name)
        except KeyError:
            raise Damaged(f"it has no member {name!r}") from None
        if info.compress_type != zipfile.ZIP_STORED:
            raise Damaged(f"its member {name!r} is compressed")
        if not 0 <= info.header_offset <= self._size - info.compress_size:
            raise Damaged(f"its member {name!r} lies outside the file")
        return self._archive.read(info)

    def __getitem__(self, name: str) -> np.ndarray:
        with _decoding(repr(name)):
            contents = self.contents(name)
            header = io.BytesIO(contents)
            if np.lib.format.read_magic(header) != (1, 0):
                raise ValueError("not version 1.0 of .npy")
            shape, fortran, dtype = np.lib.format.read_array_header_1_0(header)
            if fortran or dtype.kind not in "biuf":
                raise ValueError("not numbers in C order")
            return np.frombuffer(contents, dtype, offset=header.tell()).reshape(shape)


class Section:
    """A JSON object whose fields can only be had by saying what they must be."""

    def __init__(
        self, fields: object, members: _StoredMembers | dict[str, np.ndarray], place: str = ""
    ) -> None:
        if not isinstance(fields, dict):
            raise Damaged(f"{place.rstrip('.') or TREE} must be a JSON object")
        self.fields: Tree = fields
        self._members, self._place = members, place

    def refuse(self, name: str, rule: str) -> NoReturn:
        raise Damaged(f"{self._place}{name} must {rule}")

    def raw(self, name: str) -> object:
        if name not in self.fields:
            self.refuse(name, "be present")
        return self.fields[name]

    def has(self, name: str) -> bool:
        """Whether an optional field holds something. It must be there, if only as null."""
        return self.raw(name) is not None

    def require(self, condition: object, name: str, rule: str) -> None:
        """For a rule that a user's edits can break, which only a file must keep."""
        if not condition:
            self.refuse(name, rule)

    def section(self, name: str) -> Self:
        return self._child(name, self.raw(name))

    def items(self, name: str) -> Self:
        """A list, as a section whose fields are named "0", "1" and so on."""
        numbered = {str(k): item for k, item in enumerate(self._typed(name, list, "a list"))}
        return self._child(name, numbered)

    def flag(self, name: str) -> bool:
        return self._typed(name, bool, "true or false")

    def text(self, name: str) -> str:
        return self._typed(name, str, "a string")

    def choice(self, name: str, options: Collection[str]) -> str:
        if (value := self.text(name)) not in options:
            self.refuse(name, f"be one of {', '.join(options)}, not {value[:40]!r}")
        return value

    def integer(self, name: str, least: int = 0, most: float = 2**63 - 1) -> int:
        if not least <= (value := self._typed(name, int, "an integer")) <= most:
            self.refuse(name, f"be from {least} to {most}")
        return value

    def number(
        self, name: str, least: float = -math.inf, most: float = math.inf, finite: bool = True
    ) -> float:
        found = self.raw(name)
        if not (type(found) is int or type(found) is float or found in _NOT_FINITE):
            self.refuse(name, "be a number")
        with _decoding(self._place + name):
            value = float(found)
        self.require(math.isfinite(value) or not finite, name, "be finite")
        self.require(not (value < least or value > most), name, f"be from {least:g} to {most:g}")
        return value

    def positive(self, name: str, most: float = math.inf) -> float:
        return self.number(name, 0, most) or self.refuse(name, "be above 0")

    def array(
        self,
        name: str,
        shape: tuple[int | None, ...] | None,
        dtypes: Collection[str] = ("float64",),
        least: float | None = None,
        finite: bool = True,
    ) -> np.ndarray:
        """An aligned, writable array of its own. None allows any length, or any shape."""
        return self._whole(name, *self._stored(name, shape, dtypes, least, finite))

    def weights(
        self,
        name: str,
        shape: tuple[int, int],
        dtypes: Collection[str] = FLOATS,
        sparse: bool = False,
    ) -> np.ndarray | SparseWeights:
        """As `array`, but held sparsely if that is smaller. With `sparse`, even if not."""
        found, values, positions = self._stored(name, shape, dtypes)
        if positions is not None and (
            sparse or is_smaller_sparse(len(values), found, values.dtype)
        ):
            return SparseWeights.of_places(positions, values, found)
        return self._whole(name, found, values, positions)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        """Room for arrays that `put` lays side by side."""
        return aligned_zeros(shape, dtype)

    def put(self, view: np.ndarray, array: np.ndarray) -> None:
        view[...] = array

    def _stored(
        self,
        name: str,
        shape: tuple[int | None, ...] | None,
        dtypes: Collection[str],
        least: float | None = None,
        finite: bool = True,
    ) -> tuple[tuple[int, ...], np.ndarray, np.ndarray | None]:
        """An array's shape, values and positions, checked."""
        described = self.section(name)
        sides = described.items("shape")
        found = tuple(sides.integer(k) for k in sides.fields)
        values = self._members[described.text("values")]
        self._check_array(name, values, found, shape, dtypes, least, finite)
        values = values.astype(values.dtype.name, copy=False)
        if not described.has("positions"):
            if values.shape != found:
                self.refuse(name, f"have the shape of its member, {values.shape}")
            return found, values, None
        positions = self._members[described.text("positions")]
        if not (
            positions.dtype.kind == "u"
            and positions.shape == values.shape == (values.size,)
            and (positions[1:] > positions[:-1]).all()
            and int(positions.max(initial=0)) < math.prod(found)
        ):
            self.refuse(name, "have one position for each value, ascending and within its shape")
        if least is not None and least > 0 and values.size < math.prod(found):
            self.refuse(name, f"hold nothing below {least}")
        return found, values, positions

    def _whole(
        self, name: str, found: tuple[int, ...], values: np.ndarray, positions: np.ndarray | None
    ) -> np.ndarray:
        if positions is None:
            return aligned_copy(values)
        try:
            array = aligned_zeros(found, values.dtype)
        except (MemoryError, ValueError, OverflowError):
            self.refuse(name, f"fit in memory, but has shape {found}")
        array.reshape(-1)[positions] = values
        return array

    def _check_array(
        self,
        name: str,
        values: Stored,
        found: tuple[int, ...],
        shape: tuple[int | None, ...] | None,
        dtypes: Collection[str],
        least: float | None,
        finite: bool,
    ) -> None:
        if shape is not None and (
            len(found) != len(shape)
            or any(wanted not in (None, side) for wanted, side in zip(shape, found, strict=True))
        ):
            self.refuse(name, f"have shape {shape}, not {found}".replace("None", "any"))
        if values.dtype.name not in dtypes:
            self.refuse(name, f"hold {' or '.join(dtypes)}, not {values.dtype.name}")
        for block in row_blocks(values.values if isinstance(values, SparseWeights) else values):
            if finite and not np.isfinite(block).all():
                self.refuse(name, "hold no NaN or infinity")
            if least is not None and (block < least).any():
                self.refuse(name, f"hold nothing below {least}")

    def _child(self, name: str, fields: object) -> Self:
        return type(self)(fields, self._members, f"{self._place}{name}.")

    def _typed(self, name: str, kind: type[T], description: str) -> T:
        if type(value := self.raw(name)) is not kind:
            self.refuse(name, f"be {description}")
        return value
