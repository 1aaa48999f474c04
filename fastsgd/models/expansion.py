"""The kernel expansion. Its weights are support vectors x outputs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from fastsgd.core import sparse as sp
from fastsgd.core.arrays import inner
from fastsgd.core.gram import KERNELS, Basis, Kernel
from fastsgd.core.regularization import Penalty
from fastsgd.core.rows import Scored, checked_rows
from fastsgd.io._archive import FLOATS, Section, Tree
from fastsgd.models.function import MOST_DEGREE, PredictionFunction, Scorer, Weights


@dataclass(frozen=True, eq=False)
class Expansion(PredictionFunction):
    kernel: Kernel  # Until a fit has seen the rows, gamma="scale" is NaN.
    vectors: sp.CSRArray  # Canonical.
    support: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # Their numbers.
    dense: bool = False  # Whether X was, and so how the vectors are shown.

    @classmethod
    def of(cls, n_columns: int, kernel: str, gamma: str | float, degree: int, coef0: float) -> Self:
        """One with no vectors yet. `gamma` may be "scale" or "auto"."""
        scale = {"scale": np.nan, "auto": 1 / n_columns}[gamma] if isinstance(gamma, str) else gamma
        return cls(Kernel(kernel, float(scale), degree, coef0), sp.csr_array((0, n_columns)))

    @classmethod
    def read(cls, fields: Section, n_columns: int, outputs: int) -> tuple[Self, Weights]:
        kernel = Kernel(
            fields.choice("kernel", KERNELS),
            fields.positive("gamma"),
            fields.integer("degree", 1, MOST_DEGREE),
            fields.number("coef0", 0),
        )
        support = fields.array("support", (None,), ["int64"], least=0)
        weights, stored = (
            fields.array("weights", (len(support), outputs)),
            fields.section("vectors"),
        )
        vectors = _read_vectors(stored, len(support), n_columns)
        return cls(kernel, vectors, support, stored.flag("dense")), weights

    def write(self, weights: Weights) -> Tree:
        return {
            "kernel": self.kernel.name,
            "gamma": self.kernel.gamma,
            "degree": self.kernel.degree,
            "coef0": self.kernel.coef0,
            "weights": weights,
            "support": self.support.astype(np.int64),
            "vectors": {
                "offsets": self.vectors.indptr.astype(np.int64),
                "columns": self.vectors.indices.astype(np.int32, copy=False),
                "values": self.vectors.data,
                "dense": self.dense,
            },
        }

    @cached_property
    def shown_vectors(self) -> "np.ndarray | sp.csr_array":
        return self.vectors.toarray() if self.dense else self.vectors

    @cached_property
    def basis(self) -> Basis:
        """The vectors, laid out for scoring."""
        vectors = checked_rows(self.vectors).to_csr() if len(self.support) else self.vectors
        return Basis.of(self.kernel, vectors)

    def scorer(self, X: Scored, weights: Weights, threads: int) -> Scorer:
        read, dual = self.basis.read(checked_rows(X, threads=threads)), np.asarray(weights)

        def score(start: int, stop: int) -> np.ndarray:
            scores = self.basis.multiply(read, np.arange(start, stop), dual, threads)
            if not (finite := np.isfinite(scores).all(axis=1)).all():
                raise self.kernel.overflow(start + int(finite.argmin()))
            return scores

        return score

    def exact_penalty(self, weights: Weights, penalty: Penalty) -> float:
        if not weights.shape[0]:
            return 0.0
        scores = self.scorer(self.vectors, weights, 1)(0, weights.shape[0])
        return penalty.l2 / 2 * inner(scores, np.asarray(weights))


def _read_vectors(vectors: Section, count: int, n_columns: int) -> "sp.csr_array":
    offsets = vectors.array("offsets", (count + 1,), ["int64"])
    if offsets[0] or (offsets[1:] < offsets[:-1]).any():
        vectors.refuse("offsets", "start at 0 and never fall")
    columns = vectors.array("columns", (int(offsets[-1]),), ["int32"], least=0)
    if columns.max(initial=0) >= n_columns:
        vectors.refuse("columns", f"be below n_features, {n_columns}")
    values = vectors.array("values", columns.shape, FLOATS)
    narrow = offsets.astype(np.int32) if offsets[-1] < 2**31 else offsets  # Or SciPy copies.
    X = sp.csr_array((values, columns, narrow), (count, n_columns))
    if not X.has_canonical_format:
        vectors.refuse("columns", "ascend within each row")
    return X
