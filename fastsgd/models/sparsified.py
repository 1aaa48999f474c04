"""The weights after `sparsify`, which `coef_` shows as a CSR matrix that may be edited in place."""

import weakref
from threading import Lock
from typing import Self

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.sparse_weights import SparseWeights, Stored


class Sparsified:
    """That matrix is stored output by output, and scoring needs them column by column.

    So its arrays are only lent. While anyone holds a view of them, each use of the weights first
    looks for edits. After that, prediction costs what it did before.
    """

    def __init__(self, weights: SparseWeights) -> None:
        self.shape, self.dtype = weights.shape, weights.dtype
        self._weights, self._lock = weights, Lock()
        self._lent: list[np.ndarray] = []  # The matrix's data, indices and indptr.
        self._as_read: list[np.ndarray] = []
        self._loans: list[weakref.ref[np.ndarray]] = []

    @classmethod
    def of(cls, weights: "np.ndarray | SparseWeights | sp.spmatrix") -> Self:
        """From columns x outputs."""
        if isinstance(weights, np.ndarray):
            return cls(SparseWeights.of(weights))
        return cls(weights if isinstance(weights, SparseWeights) else _by_column(weights.T))

    def lend(self) -> "sp.csr_matrix":
        with self._lock:
            if not self._lent:
                own = self._weights
                matrix = sp.csc_matrix((own.values, own.outputs, own.offsets), self.shape[::-1])
                (matrix := matrix.tocsr()).eliminate_zeros()
                self._lent = [matrix.data, matrix.indices, matrix.indptr]
                self._as_read = [array.copy() for array in self._lent]
            # Through a memoryview, so that each view of a loan keeps the loan itself alive.
            loans = [np.asarray(array.data) for array in self._lent]
            self._loans = [
                *(loan for loan in self._loans if loan() is not None),
                *map(weakref.ref, loans),
            ]
        matrix = sp.csr_matrix(self.shape[::-1], dtype=self.dtype)
        matrix.data, matrix.indices, matrix.indptr = loans
        return matrix

    def current(self) -> SparseWeights:
        with self._lock:
            if self._lent:
                returned = all(loan() is None for loan in self._loans)
                if not all(map(np.array_equal, self._lent, self._as_read)):
                    self._read_edits()
                if returned:
                    self._lent, self._as_read = [], []
            return self._weights

    def _read_edits(self) -> None:
        edited = [array.copy() for array in self._lent]
        self._weights = _by_column(sp.csr_matrix(tuple(edited), self.shape[::-1]))
        self._as_read = edited


def settled(weights: Stored | Sparsified) -> Stored:
    """As they are now."""
    return weights.current() if isinstance(weights, Sparsified) else weights


def _by_column(coef: "sp.csr_matrix") -> SparseWeights:
    """From a float matrix of outputs x columns."""
    coef.check_format()  # SciPy's conversions trust the indices, and so do the kernels.
    matrix = coef.tocsc()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    parts = matrix.indptr.copy(), matrix.indices.astype(np.int32), matrix.data.copy()
    return SparseWeights.padded(*parts, coef.shape[0])
