"""The estimators that train by epochs of stochastic steps, and so have `partial_fit`."""

from typing import Any, Self

from fastsgd.core.row_data import RowData
from fastsgd.estimators.attributes import Field, install
from fastsgd.estimators.base import SearchingEstimator, job_of
from fastsgd.estimators.classifier import Classifier
from fastsgd.estimators.regressor import Regressor
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.dataset import MemoryData, validation_in_memory
from fastsgd.fitting.partial import partial_fit


class StochasticEstimator(SearchingEstimator, recipes.Stochastic):
    t_ = Field("training", "t")
    progressive_loss_ = Field("training", "progressive_loss")

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Train a new model.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        groups : array of shape (rows,), optional
            Rows of one group stay on one side of every fold and hold-out that alpha='auto' and
            `early_stopping` make. A splitter in `cv` is given them.
        X_val : as X, optional
            Rows that are scored after each epoch, into `history_`. With `early_stopping=True` they
            decide when to stop, in place of held-out rows of X.
        y_val : as y, optional
            Their targets.
        sample_weight_val : as sample_weight, optional
            Their weights.
        """
        data = MemoryData(X, RowData(y, sample_weight, groups=groups))
        held = validation_in_memory(X_val, RowData(y_val, sample_weight_val))
        install(self, driver.fit(job_of(self), data, held))
        return self

    def _learn(self, X: Any, data: RowData, classes: Any = None) -> Self:
        install(self, partial_fit(job_of(self), MemoryData(X, data), classes))
        return self


class StochasticClassifier(Classifier, StochasticEstimator):
    def partial_fit(self, X: Any, y: Any, classes: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass over a batch, from where earlier training stopped.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        classes : array, optional
            All the labels that will ever occur. The first call needs it, unless `grow` is set.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        return self._learn(X, RowData(y, sample_weight), classes)


class StochasticRegressor(Regressor, StochasticEstimator):
    def partial_fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Make one pass over a batch, from where earlier training stopped.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        return self._learn(X, RowData(y, sample_weight))
