"""The checked keywords of a read."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any, Literal

import numpy as np

from fastsgd.core.threads import thread_count
from fastsgd.io._limits import MAX_FEATURES


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `load_svmlight`. With the defaults, any base and width are accepted."""

    n_features: int | None = None
    dtype: Any = np.float64  # As the user passed it, until it is checked and made a `np.dtype`.
    multilabel: bool = False
    zero_based: bool | Literal["auto"] = "auto"
    query_id: bool = False
    offset: int = 0
    length: int = -1
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        dtype = np.dtype(self.dtype)
        checked: dict[str, object] = {
            "dtype": dtype,
            "multilabel": check_flag("multilabel", self.multilabel),
            "query_id": check_flag("query_id", self.query_id),
            "offset": check_integer("offset", self.offset, lowest=0),
            "length": check_integer("length", self.length),
        }
        if dtype.kind not in "iub" and dtype not in (np.float32, np.float64):
            raise ValueError(
                f"dtype must be float32, float64, an integer type or bool, not {dtype}"
            )
        if self.zero_based != "auto":
            checked["zero_based"] = check_flag("zero_based", self.zero_based)
        if self.n_features is not None:
            checked["n_features"] = check_integer("n_features", self.n_features, lowest=1)
            if self.n_features > MAX_FEATURES:
                raise ValueError(
                    f"n_features={self.n_features} is past the limit of {MAX_FEATURES:,}: "
                    "use feature hashing to fold the columns into a smaller range"
                )
        if self.n_jobs is not None and check_integer("n_jobs", self.n_jobs) == 0:
            raise ValueError("n_jobs must not be 0: None is one thread, and -1 is all cores")
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    @property
    def n_threads(self) -> int:
        # Each thread holds blocks in memory, so more of them than cores would only cost.
        return 1 if self.n_jobs in (None, 1) else min(thread_count(self.n_jobs), thread_count(-1))


def check_flag(name: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}")
    return bool(value)


def check_integer(name: str, value: object, lowest: int | None = None) -> int:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise ValueError(f"{name} must be an integer, not {value!r}")
    if lowest is not None and int(value) < lowest:
        raise ValueError(f"{name} must be at least {lowest}, not {value}")
    return int(value)
