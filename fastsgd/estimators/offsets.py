"""The methods of the linear models, which all take an offset."""

from typing import Any

import numpy as np
from sklearn.utils.metaestimators import available_if

from fastsgd.core.row_data import RowData
from fastsgd.estimators.base import Estimator
from fastsgd.estimators.classifier import Classifier, has_probabilities
from fastsgd.estimators.regressor import Regressor


class _WithOffset(Estimator):
    def objective(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The exact value of what training minimised: weighted mean loss plus penalty.

        With one model for each class, their objectives are added up.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._objective(X, RowData(y, sample_weight, offset))


class OffsetClassifier(Classifier, _WithOffset):
    def decision_function(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """A score for each row and class; for two classes, only that of `classes_[1]`.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._scores(X, offset)

    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The class of each row, or for multilabel data its labels, in the form that y had.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._labels(X, offset)

    def top_k(self, X: Any, k: int = 5, *, offset: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The k best classes or labels of each row, without holding the scores of all.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        k : int, default=5
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.

        Returns
        -------
        labels, scores : arrays of shape (rows, min(k, classes))
            Values of `classes_`, best first, and their scores from `decision_function`. With two
            classes and a score s, the first class scores -s and the second s.
        """
        return self._top_k(X, k, offset)

    @available_if(has_probabilities)
    def predict_proba(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._probabilities(X, False, offset)

    @available_if(has_probabilities)
    def predict_log_proba(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The logarithm of `predict_proba`, accurate where that rounds to 0.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._probabilities(X, True, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """The share of the rows whose class is predicted, or all of whose labels are.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        if offset is None:
            return super().score(X, y, sample_weight)
        from sklearn.metrics import accuracy_score  # Slow to import.

        return accuracy_score(y, self.predict(X, offset=offset), sample_weight=sample_weight)


class OffsetRegressor(Regressor, _WithOffset):
    def predict(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The predicted target of each row: its score, or with a log link exp(score).

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        return self._amounts(X, offset)

    def score(self, X: Any, y: Any, sample_weight: Any = None, *, offset: Any = None) -> float:
        """R^2: the share of the variance of y that the predictions explain.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The targets or class labels. For multilabel data, y has a 0/1 column for each label and
            may be sparse, or it is a list of sets.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        offset : number or array of shape (rows,), optional
            Added to the score of each row, such as the logarithm of its exposure. It needs a model
            with one output. Pass 0 to say that no offset is meant.
        """
        if offset is None:
            return super().score(X, y, sample_weight)
        from sklearn.metrics import r2_score  # Slow to import.

        return r2_score(y, self.predict(X, offset=offset), sample_weight=sample_weight)
