"""What a solver by epochs is given, and what it gives back."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Generic, TypeVar

import numpy as np

from fastsgd.core.problem import Problem
from fastsgd.core.sparse_weights import SparseWeights
from fastsgd.models.function import RowFunction
from fastsgd.models.model import Model
from fastsgd.solvers.candidate import Candidate
from fastsgd.solvers.loop import History, Loop
from fastsgd.solvers.progress import progress_bar
from fastsgd.solvers.sgd.learner import Learner
from fastsgd.solvers.sgd.settings import SGDSettings
from fastsgd.solvers.source import Source
from fastsgd.solvers.validation import Validation

S = TypeVar("S", bound=Source, covariant=True)
# Raises unless so many bytes can be had; given None, those of a solver that holds all the weights.
Room = Callable[[float | None], None]


@dataclass(frozen=True, slots=True)
class Start:
    """A warm start. A solver takes what it can use of it, and returns one for the next fit."""

    weights: np.ndarray | SparseWeights | None = None  # Columns x outputs.
    intercept: np.ndarray | None = None
    duals: np.ndarray | None = None  # Rows x outputs, of the same rows. They go with the weights.
    optional: bool = False  # It is a search's head start, and no user asked for it.

    @property
    def can_start_afresh(self) -> bool:
        """Dual steps need that, since they cannot go on from weights alone."""
        return self.weights is None or self.optional

    def array(self) -> np.ndarray | None:
        return self.weights.toarray() if isinstance(self.weights, SparseWeights) else self.weights

    def coefficients(self) -> np.ndarray | None:
        """The weights with the intercepts as one more row, as the exact solvers keep them."""
        if (weights := self.array()) is None:
            return None
        blank = np.zeros(weights.shape[1])
        return np.vstack([weights, blank if self.intercept is None else self.intercept])


@dataclass(frozen=True, slots=True)
class Outcome:
    model: Model
    history: History
    rows: float = 0.0  # That were trained on, in all epochs.
    solvers: Sequence[str] = ("sgd",)
    complaints: Sequence[str] = ()  # The reasons not to trust the model.
    learner: Learner | None = None  # If it holds the model.
    gap: float = np.nan  # At most or about this share above the optimum, where that is known.
    duals: np.ndarray | None = None
    is_compact: bool = False  # Whether the weights are known to be in the smaller of their forms.

    @property
    def warm_start(self) -> Start:
        return Start(self.model.held(), self.model.intercept, self.duals)


@dataclass(frozen=True, slots=True)
class Task(Generic[S]):
    problem: Problem
    function: RowFunction
    source: S
    settings: SGDSettings
    start: Start = field(default_factory=Start)
    validation: Validation | None = None  # What the history's validation score is of.
    stopping_rows: Validation | None = None  # What early stopping judges by, if not by that.
    room: Room = lambda n_bytes: None

    @contextmanager
    def loop(self, epochs_done: int = 0) -> Iterator[Loop[Candidate]]:
        settings = self.settings
        rows = (settings.max_epochs - epochs_done) * self.source.n_rows
        with progress_bar(settings.verbose, rows if settings.tol is None else None, "rows") as bar:
            yield Loop(settings.max_epochs, bar, self.validation, counts_rows=True)

    def unconverged(self) -> list[str]:
        """The complaint about a fit that has used up its epochs."""
        if self.settings.tol is None:
            return []
        return [
            f"Training had not converged after max_iter={self.settings.max_epochs} epochs. "
            "Raise max_iter or tol."
        ]
