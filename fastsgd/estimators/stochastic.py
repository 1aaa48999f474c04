"""`fit` and `partial_fit` for the estimators that train by epochs of stochastic steps."""

import warnings
from abc import abstractmethod
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from fastsgd.core.rows import Rows, checked_rows
from fastsgd.core.targets import Targets
from fastsgd.estimators.base import Estimator, require_weight, seed_from
from fastsgd.estimators.classifier import Classifier
from fastsgd.solvers import epochs
from fastsgd.solvers.centered_sgd import off_center_complaint
from fastsgd.solvers.epochs import History, Outcome, Start
from fastsgd.solvers.learner import Learner
from fastsgd.solvers.sources import Plan
from fastsgd.solvers.validation import Validation


class StochasticEstimator(Estimator):
    max_iter: int
    tol: float | None
    shuffle: bool
    sampling: str
    early_stopping: bool
    validation_fraction: float
    n_iter_no_change: int
    random_state: Any
    verbose: int
    _learner: Learner
    _seed: int

    @abstractmethod
    def _new_learner(self, rows: Rows, targets: Targets) -> Learner: ...

    @abstractmethod
    def _resumed_learner(self, rows: Rows, targets: Targets) -> Learner:
        """The learner that `partial_fit` goes on with. Must not change `_learner` itself."""

    @abstractmethod
    def _publish(self, learner: Learner, whole: bool) -> None:
        """Set the model's attributes. Unless `whole`, at a cost that ignores the columns."""

    def _training_rows(self, X: Any, dtype: np.dtype | None, threads: int = 1) -> Rows:
        """Rows in the dtype of the model, which is None until the first rows decide it."""
        return checked_rows(X, dtype, threads)

    def _start(self, rows: Rows, targets: Targets, **given: Any) -> Start:
        """The weights and intercept that `fit` starts from; None for the usual ones."""
        return None, None

    @property
    def history_(self) -> History:
        """For each epoch of the last call: `objective`, `validation_score` and `seconds`."""
        if "_history" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no history_ before it is fitted.")
        if not self._history_lacks_penalty:
            return self._history
        penalty = self._penalty_value()
        return self._history | {
            "objective": [loss + penalty for loss in self._history["objective"]]
        }

    def _ignored_parameters(self) -> dict[str, str]:
        ignored = {} if self.shuffle else {"sampling": "shuffle=False"}
        return ignored | ({"stopping": "early_stopping=True"} if self.early_stopping else {})

    def _plan(self) -> Plan:
        watched = getattr(self, "stopping", "objective")  # Only the linear models have a choice.
        return Plan(
            max_epochs=int(self.max_iter),
            sampling=self.sampling if self.shuffle else None,
            seed=self._seed,
            stopping="validation" if self.early_stopping else watched,
            tol=self.tol,
            patience=self.n_iter_no_change,
            validation_fraction=self.validation_fraction,
            threads=self._threads,
            verbose=self.verbose,
        )

    def _draw_seed(self) -> None:
        self._seed = seed_from(self.random_state)

    def _fit(
        self, X: Any, y: Any, sample_weight: Any, validation: tuple[Any, ...], **start: Any
    ) -> Self:
        with self._changing() as draft:
            rows = draft._training_rows(draft._read_matrix(X, reset=True), None, draft._threads)
            targets = draft._learn_targets(y, sample_weight, rows.n_rows)
            draft._draw_seed()
            outcome = epochs.fit(
                draft._new_learner(rows, targets),
                rows,
                targets,
                draft._plan(),
                draft._read_validation(rows, *validation),
                draft._start(rows, targets, **start),
            )
            draft._conclude(outcome)
        return self

    def _conclude(self, outcome: Outcome) -> None:
        self._keep(outcome, whole=True)
        if outcome.complaint:
            warnings.warn(outcome.complaint, ConvergenceWarning, stacklevel=4)
        if self.tol is not None and not outcome.converged:
            warnings.warn(
                f"Training had not converged after max_iter={self.max_iter} epochs. "
                "Raise max_iter or tol.",
                ConvergenceWarning,
                stacklevel=4,
            )

    def _read_validation(self, training: Rows, X: Any, y: Any, weights: Any) -> Validation | None:
        if X is None and y is None and weights is None:
            return None
        if X is None or y is None:
            raise ValueError("X_val and y_val must be given together.")
        try:
            rows = self._training_rows(self._read_matrix(X), training.dtype, self._threads)
            targets = self._read_targets(y, weights, rows.n_rows, scoring=True)
            require_weight(targets)
        except ValueError as error:
            raise ValueError(f"In X_val, y_val or sample_weight_val: {error}") from None
        return Validation(rows, targets)

    def _partial_fit(self, X: Any, y: Any, sample_weight: Any, classes: Any = None) -> Self:
        with self._changing() as draft:
            if draft.early_stopping:
                raise ValueError("early_stopping should be False with partial_fit.")
            blank = not draft.__sklearn_is_fitted__()
            X = draft._read_matrix(X, reset=blank)
            rows = draft._training_rows(
                X, draft._learner.weights.dtype if "_learner" in vars(draft) else None
            )
            if isinstance(draft, Classifier):
                draft._expect_classes(y, classes, blank)
            targets = draft._read_targets(y, sample_weight, rows.n_rows)
            if not (blank or targets.total_weight()):
                return self
            if "_seed" not in vars(draft):
                draft._draw_seed()
            learner = (draft._new_learner if blank else draft._resumed_learner)(rows, targets)
            plan = draft._plan()
            plan = replace(plan, seed=plan.seed + (int(learner.clock["rows"]) << 32))
            if blank:
                warn_if_off_center(learner, rows, targets, stacklevel=3)
            with learner.draft(rows) as successor:
                draft._keep(epochs.fit_batch(successor, rows, targets, plan), whole=False)
        return self

    def _keep(self, outcome: Outcome, whole: bool) -> None:
        self._learner, self._history = outcome.learner, outcome.history
        self._history_lacks_penalty = not whole
        self.n_iter_ = len(outcome.history["objective"])
        self.t_ = outcome.learner.clock["rows"] + 1
        self.intercept_ = outcome.learner.intercept()
        self._publish(outcome.learner, whole)


def warn_if_off_center(learner: Learner, rows: Rows, targets: Targets, stacklevel: int) -> None:
    if complaint := off_center_complaint(learner, rows, targets.counted_rows()):
        warnings.warn(complaint, ConvergenceWarning, stacklevel=stacklevel + 1)
