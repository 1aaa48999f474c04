"""Landmarks turn a kernel model into a linear one.

With L L' the Gram matrix of the landmarks, the features of x are inv(L) k(landmarks, x). Weights w
on them are the coefficients a = inv(L)' w on the landmarks, and |w|^2 = a'Ka.
"""

import numpy as np

from fastsgd._kernels import gram
from fastsgd.constants import REDUNDANT
from fastsgd.core import sparse as sp
from fastsgd.core.arrays import aligned_empty, aligned_zeros, inner
from fastsgd.core.gram import PANEL, Basis, Kernel
from fastsgd.core.rows import Rows, full_rows, unchecked_rows

PIVOTS_AT_ONCE = 256


class Landmarks:
    def __init__(
        self, kernel: Kernel, X: "sp.csr_array", numbers: np.ndarray, upper: np.ndarray
    ) -> None:
        """`upper` is inv(L)' for the rows of X that have these numbers."""
        self.numbers, self.basis = numbers, Basis.of(kernel, X[numbers])
        padded, self._upper = self.basis.padded, upper
        self._panels = aligned_zeros((padded // PANEL, padded, PANEL))
        for k, panel in enumerate(self._panels):
            part = upper[:, k * PANEL : (k + 1) * PANEL]
            panel[: len(part), : part.shape[1]] = part

    def features(self, read: Rows, chosen: np.ndarray, out: np.ndarray) -> np.ndarray:
        gram.whiten(self.basis.block(read, chosen), self._panels, out)
        return out

    def all_features(self, read: Rows, dtype: np.dtype, threads: int) -> Rows:
        out = aligned_empty((read.n_rows, self.basis.count), dtype)

        def fill(start: int, stop: int) -> float:
            block = self.features(read, np.arange(start, stop), out[start:stop])
            return inner(block, block)

        return full_rows(out, sum(self.basis.map_blocks(fill, read.n_rows, threads)))

    def coefficients(self, weights: np.ndarray, padded: bool = False) -> np.ndarray:
        """From weights with the intercepts last, to the same for the landmarks."""
        padding = np.zeros((padded * (self.basis.padded - self.basis.count), weights.shape[1]))
        return np.vstack([self._upper @ weights[:-1], padding, weights[-1:]])

    def gradient(self, of_coefficients: np.ndarray) -> np.ndarray:
        """From a gradient in the coefficients, padded or not, to that in the weights."""
        return np.vstack(
            [self._upper.T @ of_coefficients[: len(self._upper)], of_coefficients[-1:]]
        )


def span(kernel: Kernel, X: "sp.csr_array", most: int) -> Landmarks | None:
    """Rows of X whose kernel functions span those of all, or None if that takes over `most`.

    This is Cholesky's method with pivoting, on the Gram matrix scaled to a unit diagonal. It
    works out only the pivots' columns of that matrix.
    """
    import scipy.linalg  # Slow to import.

    lengths, count = np.sqrt(kernel.diagonal(X)), X.shape[0]
    scales, unexplained = 1 / np.where(lengths > 0, lengths, np.inf), (lengths > 0) * 1.0
    factor, numbers = np.empty((min(most, count), count)), np.zeros(0, np.intp)
    basis = Basis.of(kernel, X)
    read = basis.read(unchecked_rows(X))
    while (worst := unexplained.max()) > REDUNDANT:
        # Few enough that Ctrl-C is not kept waiting.
        size = min(PIVOTS_AT_ONCE, 16 + (1 << 31) // (count * (len(numbers) + PIVOTS_AT_ONCE)))
        tried, known = np.argsort(-unexplained, kind="stable")[:size], factor[: len(numbers)]
        block = basis.block(read, tried)[:, :count] * scales * scales[tried, None]
        block -= known[:, tried].T @ known
        # A pivot far below the worst row's would magnify the rounding errors in that row.
        least = max(0.01 * worst, REDUNDANT / 2)
        unexplained[tried] = block[np.arange(len(tried)), tried]
        if unexplained[tried].max() <= least:
            continue
        lower, order, rank, _ = scipy.linalg.lapack.dpstrf(block[:, tried], least, lower=True)
        if len(numbers) + rank > most:
            return None
        pivots, added = order[:rank] - 1, factor[len(numbers) : len(numbers) + rank]
        added[...] = scipy.linalg.solve_triangular(lower[:rank, :rank], block[pivots], lower=True)
        numbers = np.append(numbers, tried[pivots])
        unexplained -= np.einsum("ki,ki->i", added, added)
        unexplained[numbers] = 0
    if not len(numbers):  # The kernel is 0 everywhere.
        return Landmarks(kernel, X, np.zeros(1, np.intp), np.zeros((1, 1)))
    whitening = scipy.linalg.lapack.dtrtri(np.triu(factor[: len(numbers), numbers]))[0]
    whitening *= scales[numbers, None]
    return Landmarks(kernel, X, numbers, whitening)
