"""From a fitted model's scores to its answers: the estimators', `Predictor`'s and the command's."""

from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from fastsgd._kernels.outcomes import both_signs
from fastsgd.core.loss import LOSSES
from fastsgd.core.problem import Criterion
from fastsgd.core.rows import Matrix, Scored
from fastsgd.fitting.labels import Labels
from fastsgd.fitting.parameters import checked_k
from fastsgd.models.model import Model

if TYPE_CHECKING:
    from fastsgd.models.label_tree import Found

Predictions: TypeAlias = "Matrix | list[set]"
Ranking = tuple[np.ndarray, np.ndarray]  # Each row's best classes, and their scores.


class Answers(NamedTuple):
    """Of a model that scores every output. X has the right width, and an offset is checked."""

    model: Model
    labels: Labels
    criterion: Criterion
    threads: int = 1

    @property
    def has_probabilities(self) -> bool:
        return not self.criterion.regression and bool(LOSSES[self.criterion.loss].probabilities)

    def scores(self, X: Scored, offset: np.ndarray | None = None) -> np.ndarray:
        scores = self.model.predict(X, np.asarray, self.threads, offset)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predictions(self, X: Scored, offset: np.ndarray | None = None) -> Predictions:
        if (labels := self.labels).classes is None:
            amounts = LOSSES[self.criterion.loss].prediction
            return self.model.predict(X, amounts, self.threads, offset)[:, 0]
        predictions = self.model.predict(X, labels.predicted, self.threads, offset)
        return predictions.tolist() if labels.form == "sets" else predictions

    def probabilities(
        self, X: Scored, offset: np.ndarray | None = None, log: bool = False
    ) -> np.ndarray:
        return self.model.predict(X, partial(self._chances, log), self.threads, offset)

    def top_k(self, X: Scored, k: int, offset: np.ndarray | None = None) -> Ranking:
        numbers, scores = self.model.top_k(X, checked_k(k), self.threads, offset)
        if len(classes := self.labels.array) == 1:  # A stream may have one so far.
            return classes[np.zeros_like(numbers[:, :1])], np.abs(scores[:, :1])
        return classes[numbers], scores

    def _chances(self, log: bool, scores: np.ndarray) -> np.ndarray:
        of_scores = self.criterion.loss_for(scores.shape[1]).probabilities
        assert of_scores is not None
        if len(self.labels.array) == 1:
            return np.full_like(scores, 0.0 if log else 1.0)
        if scores.shape[1] == 1:
            return of_scores(both_signs(scores), False, log)
        return of_scores(scores, not self.labels.multilabel_dtype, log)


class TreeAnswers(NamedTuple):
    """Of a label tree, which scores only the labels that its search reaches, and has no offset."""

    model: Model
    labels: Labels
    beam: int
    threshold: float
    threads: int = 1

    def predictions(self, X: Scored, offset: np.ndarray | None = None) -> Predictions:
        if self.labels.multilabel_dtype:
            return self.labels.like_y(*self.above_threshold(X))
        return self.labels.array[self._search(X, 1).labels]

    def top_k(self, X: Scored, k: int, offset: np.ndarray | None = None) -> Ranking:
        counts, numbers, scores = self._search(X, checked_k(k))
        return self.labels.array[numbers.reshape(len(counts), -1)], scores.reshape(len(counts), -1)

    def above_threshold(self, X: Scored) -> tuple[np.ndarray, np.ndarray]:
        """Where each row starts, and the numbers of its labels."""
        counts, numbers, _ = self._search(X, None, self.threshold)
        return np.append(0, counts.cumsum()), numbers

    def _search(self, X: Scored, k: int | None, floor: float = -1.0) -> "Found":
        from fastsgd.models.label_tree import search

        return search(self.model, X, self.beam, self.threads, k, floor)


AnyAnswers: TypeAlias = Answers | TreeAnswers
