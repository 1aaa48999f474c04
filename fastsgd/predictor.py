"""`Predictor`: a model file, ready to answer. What this imports is what a new process waits for."""

import io
from collections.abc import Callable
from functools import cached_property, partial
from types import MethodType
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast

import numpy as np

from fastsgd.core.rows import Scored
from fastsgd.core.threads import thread_count
from fastsgd.encoders.saved import SavedTable
from fastsgd.encoders.term_counts import scored
from fastsgd.fitting.answers import Answers
from fastsgd.fitting.model_file import ModelFile
from fastsgd.fitting.parameters import PARAMETERS, check_parameters
from fastsgd.fitting.recipes import require_linear
from fastsgd.fitting.saved import Saved

if TYPE_CHECKING:
    from fastsgd.fitting.explaining import Explainer

F = TypeVar("F", bound=Callable[..., object])


class _IfOffered(Generic[F]):
    """A method that `hasattr` finds only if the saved estimator has it too."""

    def __init__(self, method: F) -> None:
        self._method = method

    def __get__(self, predictor: "Predictor | None", owner: type | None = None) -> F:
        if predictor is None:
            return self._method
        if lack := predictor._lacks.get(self._method.__name__):
            raise AttributeError(lack)
        return cast(F, MethodType(self._method, predictor))


class Predictor:
    """A saved model, ready to answer. It starts quickly, and takes little time for a single row.

    Its answers and its errors are those of the estimator or Pipeline that `load` gives, and like
    that it has only the methods that suit the model. It needs no scikit-learn. Nothing in it can be
    changed, so any number of threads may share it.

    Parameters
    ----------
    path : path, or open binary file
        A file that `save` or `fastsgd train` wrote. It is read once, and may then be replaced.
    n_jobs : int or None, default=None
        Threads for a large batch: None is one, and -1 all cores. The saved `n_jobs` is not used.

    Attributes
    ----------
    classes_ : array
        A classifier's classes, or its labels.

    Examples
    --------
    >>> import fastsgd
    >>> from sklearn.pipeline import make_pipeline
    >>> model = make_pipeline(fastsgd.TfidfVectorizer(), fastsgd.LinearClassifier())
    >>> fastsgd.save(model.fit(["a fine film", "a dull film"], ["good", "bad"]), "films.model")
    >>> predictor = fastsgd.Predictor("films.model")
    >>> predictor.predict(["dull, so dull"]).tolist()
    ['bad']
    >>> [word for word, contribution in predictor.explain(["dull, so dull"])[0]]
    ['dull']
    """

    def __init__(self, path: ModelFile, *, n_jobs: int | None = None) -> None:
        check_parameters("Predictor", {"n_jobs": n_jobs}, PARAMETERS)
        self._saved = saved = Saved.load(path, with_training=False)
        self._n_jobs, self._threads = n_jobs, thread_count(n_jobs)
        self._answers = saved.answers(self._threads)
        self._lacks = _lacking_methods(saved)
        if (classes := saved.fitted.labels.classes) is not None:
            classes.flags.writeable = False

    @property
    def classes_(self) -> np.ndarray:
        """A classifier's classes, in the order of the scores and the probabilities."""
        if (classes := self._saved.fitted.labels.classes) is None:
            raise AttributeError(f"A {self._saved.kind} has no classes_.")
        return classes.view()

    def predict(self, X: Any, *, offset: Any = None) -> Any:
        """The class, the labels or the amount of each row.

        Parameters
        ----------
        X : what the saved model takes
            A list of texts for a vectorizer; a table, such as a list of dicts, for a TableEncoder;
            and without an encoder a matrix or a list of lists. A single row is a list of one.
        offset : number or array of shape (rows,), optional
            Added to the score of each row. By default, a model that remembers the column of its
            offset or exposure reads that from X. Pass 0 to say that no offset is meant.
        """
        return self._answers.predictions(*self._input(X, offset))

    @_IfOffered
    def predict_proba(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """The probability of each class, in the order of `classes_`.

        Parameters
        ----------
        X, offset
            As in `predict`.
        """
        return cast(Answers, self._answers).probabilities(*self._input(X, offset))

    @_IfOffered
    def decision_function(self, X: Any, *, offset: Any = None) -> np.ndarray:
        """A score for each row and class; for two classes, only that of `classes_[1]`.

        Parameters
        ----------
        X, offset
            As in `predict`.
        """
        return cast(Answers, self._answers).scores(*self._input(X, offset))

    @_IfOffered
    def top_k(self, X: Any, k: int = 5, *, offset: Any = None) -> tuple[np.ndarray, np.ndarray]:
        """The k best classes or labels of each row.

        Parameters
        ----------
        X, offset
            As in `predict`.
        k : int, default=5

        Returns
        -------
        labels, scores : arrays of shape (rows, min(k, classes))
            Values of `classes_`, best first, and their scores. With two classes and a score s, the
            first class scores -s and the second s.
        """
        rows, offset = self._input(X, offset)
        return self._answers.top_k(rows, k, offset)

    def explain(self, X: Any, *, top: int | None = 5) -> list[list[tuple[str, float]]]:
        """The reasons for each prediction of a linear model, as `fastsgd.explain` gives them.

        Parameters
        ----------
        X
            As in `predict`.
        top : int or None, default=5
            The most reasons for a row. With None, they add up with the intercept to its score.

        Returns
        -------
        list of lists of (name, contribution)
            For each row, largest in size first.
        """
        from fastsgd.fitting.explaining import checked_top

        saved, top = self._saved, checked_top(top)
        require_linear(saved.recipe, "explain")
        X = X if saved.encoder else self._matrix(X, "explain")
        return self._explainer.reasons(X, top, self._offset_in(X))

    def __repr__(self) -> str:
        encoder = self._saved.encoder
        return f"<Predictor of {f'{encoder.kind} and ' if encoder else ''}{self._saved.kind}>"

    def __reduce__(self) -> tuple[Callable[[io.BytesIO], "Predictor"], tuple[io.BytesIO]]:
        """A pickle holds a model file, so that other processes and later releases can open it."""
        self._saved.save(file := io.BytesIO(), compact=True)
        file.seek(0)
        return partial(type(self), n_jobs=self._n_jobs), (file,)

    @cached_property
    def _explainer(self) -> "Explainer":
        from fastsgd.fitting.explaining import Explainer

        return Explainer(self._saved.fitted, self._saved.encoder and self._saved.encoder.encoding)

    def _matrix(self, X: Any, owner: str) -> Scored:
        return self._saved.fitted.schema.matrix(X, owner, getattr(self._saved.recipe, "grow", None))

    def _offset_in(self, X: Any) -> np.ndarray | None:
        if not (self._saved.fitted.schema.offset and isinstance(self._saved.encoder, SavedTable)):
            return None
        from fastsgd.fitting.explaining import offset_in

        return offset_in(X, self._saved.fitted)

    def _input(self, X: Any, offset: Any) -> tuple[Scored, np.ndarray | None]:
        saved = self._saved
        if (encoder := saved.encoder) is None:
            rows = self._matrix(X, saved.kind)
        else:
            rows = scored(encoder.encoding.transform(X, self._threads))
        return rows, saved.offset_for(rows, self._offset_in(X) if offset is None else offset)


def _lacking_methods(saved: Saved) -> dict[str, str]:
    """Each with the cause."""
    if saved.fitted.labels.classes is None:
        names = "predict_proba", "decision_function", "top_k"
        return {name: f"{name} needs a classifier, and this is a {saved.kind}." for name in names}
    if not isinstance(answers := saved.answers(), Answers):
        cause = "A label tree scores only its best labels. Use top_k."
        return dict.fromkeys(["predict_proba", "decision_function"], cause)
    if answers.has_probabilities:
        return {}
    return {
        "predict_proba": f"Probabilities are not available for loss={answers.criterion.loss!r}."
    }
