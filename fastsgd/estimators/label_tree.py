"""LabelTreeClassifier."""

from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags

from fastsgd.core.label_sets import as_sets
from fastsgd.core.row_data import RowData
from fastsgd.core.rows import Matrix
from fastsgd.core.threads import thread_count
from fastsgd.estimators.attributes import Field, install
from fastsgd.estimators.base import Trainable, job_of
from fastsgd.estimators.classifier import share_right
from fastsgd.fitting import driver, recipes
from fastsgd.fitting.answers import TreeAnswers
from fastsgd.fitting.dataset import MemoryData


@recipes.parametrized
class LabelTreeClassifier(recipes.LabelTreeClassifier, ClassifierMixin, Trainable):
    """A classifier for thousands of classes or labels, whose cost grows with their logarithm.

    Labels that occur in similar rows are put together in a balanced tree, each node of which has a
    linear model. A label's score is the product of those along its path, and a beam search finds
    the best labels without scoring the others. Each row is scaled to length 1.

    Parameters
    ----------
    loss : {'squared_hinge', 'log_loss'}, default='squared_hinge'
        The loss of the nodes' models. The log loss gives probabilities, and needs a larger `C`,
        such as 10.
    C : float, default=1.0
        A node minimises half its squared weights plus C times the weighted sum of its losses.
        Above the leaves, half of it is used.
    n_trees : int, default=1
        Trees that group the labels differently, and whose scores are averaged. Each adds to the
        precision, and takes as much time and room as the first.
    beam : int, default=10
        The nodes that the search keeps at each depth. It can be changed after `fit`.
    prune : float, default=0.1
        The weights of at most this size are dropped.
    threshold : float, default=0.15
        For multilabel data, `predict` gives the labels that score above this. It can be changed
        after `fit`.
    n_jobs : int or None, default=None
        Threads for fitting and predicting: None is one, and -1 all cores. The same seed and
        `n_jobs` give the same model.
    random_state : int, RandomState or None, default=None
        Seeds the clustering and the order of the rows. With None, every fit uses the same seed.
        A seed gives the same model for any `n_jobs`.
    verbose : int, default=0
        Above 0, a progress bar on standard error counts the nodes.

    Attributes
    ----------
    classes_ : array
        The class labels, sorted.
    n_features_in_ : int
        The columns of X.
    feature_names_in_ : array of str
        Their names, only if X had any.

    Examples
    --------
    >>> from fastsgd import LabelTreeClassifier
    >>> X = [[1, 0, 0], [1, 1, 0], [0, 1, 0], [0, 0, 1]]
    >>> model = LabelTreeClassifier().fit(X, [{"red"}, {"red", "green"}, {"green"}, {"blue"}])
    >>> model.top_k([[1, 0.5, 0]], k=2)[0]
    array([['red', 'green']], dtype=object)
    >>> model.predict([[0, 0, 1]])
    [{'blue'}]
    """

    classes_ = Field("labels", "classes")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Cluster the labels, and train the nodes.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            The class of each row. For multilabel data it is a list of sets, or has a 0/1 column for
            each label, and may then be sparse.
        sample_weight : array of shape (rows,), optional
            How much each row counts. It multiplies `C`, so a weight of 2 is the row given twice.
        """
        install(self, driver.fit(job_of(self), MemoryData(X, RowData(y, sample_weight))))
        return self

    def top_k(self, X: Any, k: int = 5) -> tuple[np.ndarray, np.ndarray]:
        """The k best classes or labels of each row. The beam widens if it holds fewer than k.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        k : int, default=5

        Returns
        -------
        labels, scores : arrays of shape (rows, min(k, classes))
            Values of `classes_`, best first, and their scores, which lie between 0 and 1.
        """
        answers, X = self._answers(X)
        return answers.top_k(X, k)

    def predict(self, X: Any) -> Any:
        """The best class of each row, or for multilabel data the labels above `threshold`.

        Those come as the y of `fit` did: as sets, as a 0/1 array, or as a sparse matrix.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        """
        answers, X = self._answers(X)
        return answers.predictions(X)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of the rows whose class is predicted, or all of whose labels are.

        Parameters
        ----------
        X : sparse matrix, array or DataFrame of shape (rows, columns)
            The rows, which are only read.
        y : array of shape (rows,)
            As in `fit`.
        sample_weight : array of shape (rows,), optional
            How much each row counts.
        """
        fitted = self._require_fitted()
        if not fitted.labels.multilabel_dtype:
            return super().score(X, y, sample_weight)
        answers, X = self._answers(X)
        offsets, numbers = answers.above_threshold(X)
        predicted = as_sets(offsets, fitted.labels.array[numbers])
        return share_right(fitted.labels.sets(y), predicted, sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_label = True
        return tags

    def _answers(self, X: Any) -> tuple[TreeAnswers, Matrix]:
        fitted, threads = self._require_fitted(), thread_count(self.n_jobs)
        recipes.check(type(self), {"threshold": self.threshold, "beam": self.beam})
        beam, threshold = int(self.beam), float(self.threshold)
        X = fitted.schema.matrix(X, type(self).__name__)
        return TreeAnswers(fitted.model, fitted.labels, beam, threshold, threads), X
