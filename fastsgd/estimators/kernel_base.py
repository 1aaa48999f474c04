"""What KernelClassifier and KernelRegressor share: the kernel, the fit and the expansion."""

from functools import cached_property
from typing import Any, Self

import numpy as np
import scipy.sparse as sp

from fastsgd.core.arrays import inner
from fastsgd.core.kernels import KERNELS, Basis, Kernel, scale_gamma
from fastsgd.core.penalty import Penalty
from fastsgd.core.regularizer import Regularizer
from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.exact import ExactEstimator
from fastsgd.estimators.parameters import (
    NOT_NEGATIVE,
    POSITIVE,
    Allowed,
    integer,
    number,
    one_of,
    or_none,
)
from fastsgd.solvers.kernel.fit import Task, fit_kernel

MOST_COMPONENTS = 20_000  # Their factor alone takes 3 GB.

KERNEL_PARAMETERS = {
    "kernel": one_of(KERNELS),
    "gamma": Allowed(
        "'scale', 'auto' or a number above 0",
        lambda value: POSITIVE.accepts(value) or one_of(["scale", "auto"]).accepts(value),
    ),
    # Below 0 the kernel is not positive definite, and the objective has no minimum.
    "coef0": NOT_NEGATIVE,
    "n_components": or_none(integer(1)),
    "cache_size": number("a number of MiB above 0", lambda value: 0 < value < 2**40),
    "penalty": one_of(["l2", None]),
    "tol": POSITIVE,
}


class BaseKernel(ExactEstimator):
    kernel: str
    gamma: str | float
    degree: int
    coef0: float
    n_components: int | None
    cache_size: float

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Minimise the objective to within `tol`, or give a ConvergenceWarning."""
        with self._changing() as draft:
            X = draft._read_matrix(X, reset=True)
            rows = checked_rows(X, threads=draft._threads)
            draft._solve(rows, draft._learn_targets(y, sample_weight, rows.n_rows), sp.issparse(X))
        return self

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in super().__getstate__().items() if name != "_basis"}

    def _solve(self, rows: Rows, targets: Targets, sparse: bool) -> None:
        count = self.n_components and min(int(self.n_components), len(targets.counted_rows()))
        if count and count > MOST_COMPONENTS:
            raise ValueError(
                f"n_components={self.n_components} is above the limit of {MOST_COMPONENTS}. "
                "The exact model, n_components=None, needs less memory than that many landmarks."
            )
        self.gamma_ = self._gamma(rows, targets)
        self._kernel = Kernel(self.kernel, self.gamma_, int(self.degree), float(self.coef0))
        task = Task(
            self._kernel,
            self._loss(targets.outputs),
            Regularizer(self._penalty()),
            bool(self.fit_intercept),
            self._plan_for("auto"),
            float(self.cache_size) * 2**20,
            self._threads,
        )
        numbers, solution = fit_kernel(task, rows, targets, count)
        kept = np.flatnonzero(solution.coefficients[:-1].any(axis=1))
        kept = kept[np.argsort(numbers[kept])]
        self.support_, self.dual_coef_ = numbers[kept], solution.coefficients[kept].T
        vectors = rows.to_csr()[self.support_]
        self.support_vectors_ = vectors if sparse else vectors.toarray()
        self._basis = Basis.of(self._kernel, vectors)
        self._record(solution, stacklevel=4)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        if self.loss == "perceptron":
            raise ValueError("The optimum of loss='perceptron' is all zeros. Use loss='hinge'.")
        if self._loss(1).traits.curvature is None and not self._penalty().l2:
            raise ValueError(
                f"loss={self.loss!r} is not smooth, so it needs penalty='l2' with alpha above 0."
            )

    def _penalty(self) -> Penalty:
        return Penalty.named(self.penalty, self.alpha, l1_ratio=None)

    def _gamma(self, rows: Rows, targets: Targets) -> float:
        if self.gamma == "scale":
            return scale_gamma(rows, targets)
        return 1 / rows.n_columns if self.gamma == "auto" else float(self.gamma)

    @cached_property
    def _basis(self) -> Basis:
        """The support vectors, laid out for scoring. Left out when the model is stored."""
        if not len(self.support_):
            return Basis.of(self._kernel, sp.csr_array((0, self.n_features_in_)))
        return Basis.of(self._kernel, checked_rows(self.support_vectors_).to_csr())

    def _expansion(self, X: Any) -> np.ndarray:
        rows = checked_rows(X, threads=self._threads)
        scores = self._basis.multiply(rows, self.dual_coef_.T, self._threads)
        if not (finite := np.isfinite(scores).all(axis=1)).all():
            raise self._kernel.overflow(int(finite.argmin()))
        return scores

    def _score_matrix(self, X: Any) -> np.ndarray:
        return self._expansion(X) + self.intercept_

    def _penalty_value(self) -> float:
        if not len(self.support_):
            return 0.0
        norm = inner(self._expansion(self.support_vectors_), self.dual_coef_.T)
        return self._penalty().l2 / 2 * norm
