"""The kernel expansion."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from fastsgd.core.kernels import KERNELS, Kernel
from fastsgd.core.nonlinear import MOST_DEGREE
from fastsgd.estimators.saving.family import ExactFamily
from fastsgd.io._archive import FLOATS, Section


class KernelFamily(ExactFamily):
    def write_model(self, estimator: Any) -> dict[str, Any]:
        kernel, vectors = estimator._kernel, sp.csr_array(estimator.support_vectors_)
        return {
            "kernel": kernel.name,
            "gamma": kernel.gamma,
            "degree": kernel.degree,
            "coef0": kernel.coef0,
            "weights": estimator.dual_coef_.T,
            "support": estimator.support_.astype(np.int64),
            "vectors": {
                "offsets": vectors.indptr.astype(np.int64),
                "columns": vectors.indices.astype(np.int32),
                "values": vectors.data,
                "dense": not sp.issparse(estimator.support_vectors_),
            },
        }

    def read_model(self, estimator: Any, model: Section) -> None:
        estimator.gamma_ = model.positive("gamma")
        estimator._kernel = Kernel(
            model.choice("kernel", KERNELS),
            estimator.gamma_,
            model.integer("degree", 1, MOST_DEGREE),
            model.number("coef0", 0),
        )
        estimator.support_ = model.array("support", (None,), ["int64"], least=0)
        count = len(estimator.support_)
        estimator.dual_coef_ = model.array("weights", (count, len(estimator.intercept_))).T
        estimator.support_vectors_ = _read_vectors(
            model.section("vectors"), count, estimator.n_features_in_
        )


def _read_vectors(vectors: Section, count: int, n_columns: int) -> Any:
    offsets = vectors.array("offsets", (count + 1,), ["int64"])
    if offsets[0] or (offsets[1:] < offsets[:-1]).any():
        vectors.refuse("offsets", "start at 0 and never fall")
    columns = vectors.array("columns", (int(offsets[-1]),), ["int32"], least=0)
    if columns.max(initial=0) >= n_columns:
        vectors.refuse("columns", f"be below n_features, {n_columns}")
    values = vectors.array("values", columns.shape, FLOATS)
    X = sp.csr_array((values, columns, offsets), (count, n_columns))
    if not X.has_canonical_format:
        vectors.refuse("columns", "ascend within each row")
    return X.toarray() if vectors.flag("dense") else X
