"""A matrix from `scipy.sparse.save_npz`, with its labels under one more key."""

import zipfile
import zlib
from collections.abc import Sequence

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.row_data import RowData
from fastsgd.core.rows import checked_rows


def is_npz(names: Sequence[str]) -> bool:
    kinds = {name.lower().endswith(".npz") for name in names}
    if len(kinds) > 1:
        raise ValueError("DATA must be all svmlight text, or all .npz.")
    return kinds == {True}


def load_npz(name: str, labelled: bool) -> tuple["sp.csr_array", RowData]:
    with open(name, "rb") as file:
        try:
            if not zipfile.is_zipfile(file):
                raise ValueError("it is truncated, or no zip file")
            file.seek(0)
            with np.load(file, allow_pickle=False) as arrays:
                if "format" not in arrays:
                    raise ValueError("it has no matrix from scipy.sparse.save_npz")
                if labelled and "y" not in arrays:
                    raise ValueError("it has no key 'y' for the labels")
                y = arrays["y"] if labelled else None
            file.seek(0)
            X = checked_rows(sp.load_npz(file)).to_csr()  # SciPy itself trusts the indices.
            if y is not None and y.shape[:1] != X.shape[:1]:
                raise ValueError(f"X has {X.shape[0]} rows, but y has shape {y.shape}")
        except (
            ValueError, KeyError, EOFError, NotImplementedError, zipfile.BadZipFile, zlib.error,
        ) as error:  # fmt: skip
            raise ValueError(f"{name}: {error}") from None
    return X, RowData(y[:, 0] if y is not None and y.shape[1:] == (1,) else y)
