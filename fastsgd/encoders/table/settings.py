"""What a user may say of how a table is to be encoded: the parameters of `TableEncoder`."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Literal, Self

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.loss import LOSSES
from fastsgd.io._archive import FLOATS, Damaged, Section, Tree
from fastsgd.io._values import read_value, write_value

Names = Sequence[str] | None
Pairs = tuple[tuple[str, str], ...]

MOST_BUCKETS = 1 << 30
_ROLE_OF = {
    "categorical": "categorical",
    "numeric": "numeric",
    "text": "text",
    "dates": "date",
    "ignore": "ignored",
}


@dataclass(frozen=True, kw_only=True)
class TableSettings:
    """They are checked, but kept as they were given, since a model file gives them back so."""

    categorical: Names = None
    numeric: Names = None
    text: Names = None
    dates: Names | Mapping[str, str | None] = None
    ignore: Names = None
    ngram_range: tuple[int, int] = (1, 1)
    min_frequency: int = 1
    n_buckets: int | None = None
    dtype: DTypeLike = np.float32
    n_jobs: int | None = None
    crosses: Sequence[tuple[str, str]] | Literal["auto"] | None = None
    cross_loss: str | None = None
    missing: Sequence[str | float] | None = None

    def __post_init__(self) -> None:
        def require(name: str, holds: bool, rule: str) -> None:
            if not holds:
                raise ValueError(f"{name} must be {rule}, not {getattr(self, name)!r}.")

        for name in _ROLE_OF:
            require(name, all(map(_is_name, _listed(getattr(self, name)))), "column names")
        formats = self.date_formats.values()
        valid = all(each is None or (isinstance(each, str) and "%" in each) for each in formats)
        require("dates", valid, "column names, or map them to formats such as '%d/%m/%Y'")
        sizes, n_jobs = self.ngram_range, self.n_jobs
        valid = isinstance(sizes, tuple | list) and len(sizes) == 2 and all(map(_is_count, sizes))
        require("ngram_range", valid and sizes[0] <= sizes[1], "(low, high) with 1 <= low <= high")
        require("min_frequency", _is_count(self.min_frequency), "a whole number of at least 1")
        valid = self.n_buckets is None or _is_count(self.n_buckets, MOST_BUCKETS)
        require("n_buckets", valid, f"None, or a whole number from 1 to {MOST_BUCKETS:,}")
        valid = n_jobs is None or (isinstance(n_jobs, Integral) and n_jobs != 0)
        require("n_jobs", valid, "None or a whole number other than 0")
        require("dtype", _dtype_name(self.dtype) in FLOATS, "float32 or float64")
        valid = all(isinstance(word, str | Real) for word in _listed(self.missing))
        require("missing", valid, "a list of words or numbers")
        pairs = map(_listed, _listed(self.crosses))
        valid = self.chooses_crosses or all(len(p) == 2 and all(map(_is_name, p)) for p in pairs)
        require("crosses", valid, "'auto', or a list of pairs of column names")
        losses = [name for name, loss in LOSSES.items() if loss.classifies or loss.regresses]
        require("cross_loss", self.cross_loss in (None, *losses), f"one of {', '.join(losses)}")

    @property
    def roles(self) -> list[tuple[str, str]]:
        """Each name with the role that it was given."""
        given = ((_listed(getattr(self, name)), role) for name, role in _ROLE_OF.items())
        return [(str(name), role) for names, role in given for name in names]

    @property
    def date_formats(self) -> dict[str, str | None]:
        formats = self.dates if isinstance(self.dates, Mapping) else {}
        return {str(name): each for name, each in formats.items()}

    @property
    def gaps(self) -> tuple[str, ...] | None:
        """The words that mean a gap, unless they are the usual ones."""
        return None if self.missing is None else tuple(map(str, _listed(self.missing)))

    @property
    def buckets(self) -> int | None:
        return self.n_buckets and int(self.n_buckets)

    @property
    def chooses_crosses(self) -> bool:
        return isinstance(self.crosses, str) and self.crosses == "auto"

    @property
    def named_crosses(self) -> Pairs:
        pairs = [] if self.chooses_crosses else map(_listed, _listed(self.crosses))
        return tuple((str(a), str(b)) for a, b in pairs)

    def parameters(self) -> dict[str, object]:
        """In the types that a model file holds."""
        given = {field.name: getattr(self, field.name) for field in fields(self)}
        for name in (*_ROLE_OF, "missing"):
            if not isinstance(given[name], str | list | tuple | Mapping | None):
                given[name] = _listed(given[name])  # Such as a pandas Index.
        if not isinstance(self.crosses, str | None):
            given["crosses"] = [
                pair if isinstance(pair, list | tuple) else tuple(_listed(pair))
                for pair in _listed(self.crosses)
            ]
        return dict(sorted(given.items())) | {"dtype": _dtype_name(self.dtype)}

    def fields(self) -> Tree:
        written = {name: write_value(value, name) for name, value in self.parameters().items()}
        return {"kind": "TableEncoder", "parameters": written}

    @classmethod
    def read(cls, encoder: Section) -> Self:
        stored, known = encoder.section("parameters"), {field.name for field in fields(cls)}
        for name in sorted(stored.fields.keys() - known):
            stored.refuse(name, "be a parameter of TableEncoder; a newer fastsgd may know it")
        given = {name: read_value(stored, name) for name in stored.fields}
        if "dtype" in given:
            given["dtype"] = np.dtype(stored.choice("dtype", FLOATS)).type
        try:
            return cls(**given)
        except ValueError as error:
            raise Damaged(str(error).rstrip(".")) from None


def _listed(given: object) -> list[object]:
    if isinstance(given, Iterable) and not isinstance(given, str):
        return list(given)
    return [] if given is None else [given]


def _is_name(value: object) -> bool:
    return isinstance(value, str | Integral)


def _is_count(value: object, most: int = 2**31) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and 1 <= int(value) <= most


def _dtype_name(dtype: DTypeLike | None) -> str:
    try:
        return "" if dtype is None else np.dtype(dtype).name
    except (TypeError, ValueError, SyntaxError):
        return ""
