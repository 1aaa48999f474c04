"""scikit-learn's three vectorizers, with compiled loops in place of the slow parts."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import deepcopy
from numbers import Integral
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn.feature_extraction import text
from sklearn.utils.validation import check_is_fitted

from fastsgd._kernels.text.counting import Batch, Block
from fastsgd.core.threads import keeping_threads, stop_if_cancelled, thread_count
from fastsgd.encoders.analyzer import Analyzer, can_compile, inherits
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.term_counts import WRITTEN_DTYPES, Counts, Weighting, count_batches
from fastsgd.encoders.text_docstrings import described
from fastsgd.encoders.vocabulary import Terms, Vocabulary

PICKLE_VERSION = 1
_WORDS = r"(?u)\b\w\w+\b"
_FLOATS = (np.dtype(np.float64), np.dtype(np.float32))
_WEIGHTING = ("norm", "use_idf", "smooth_idf", "sublinear_tf")
_FITTED = ("fixed_vocabulary_", "_tfidf")  # Beside the vocabulary.


class _Vectorizer:
    """What the three have in common."""

    n_jobs: int | None
    get_params: Callable[..., dict[str, Any]]
    _validate_params: Callable[[], None]

    def __fastsgd_check__(self) -> None:
        self._validate_params()
        self._threads()

    def __fastsgd_to_sklearn__(self) -> Any:
        """A copy in the class of the same name that this one is built on."""
        parameters = self.get_params(deep=False)
        del parameters["n_jobs"]
        theirs = getattr(text, type(self).__name__)(**parameters)
        if isinstance(self, CountVectorizer):
            check_is_fitted(self)
            fitted = {name: vars(self)[name] for name in _FITTED if name in vars(self)}
            vars(theirs).update(deepcopy(fitted), vocabulary_=dict(self.vocabulary_))
        return theirs

    def _threads(self) -> int:
        if self.n_jobs is None:
            return 1
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be None or an integer but 0, not {self.n_jobs!r}.")
        return min(thread_count(int(self.n_jobs)), thread_count(-1))

    def _count(
        self, batches: Iterator[Batch], n_columns: int, count: Callable[[int, Batch], Block]
    ) -> Counts:
        threads = self._threads()
        blocks = [block for _, block in count_batches(batches, threads, count)]
        return Counts(blocks, n_columns, threads)

    def __getstate__(self) -> dict[str, Any]:
        """The parameters, and under "fitted" the fields that a model file has."""
        state = {name: value for name, value in vars(self).items() if name != "_stop_words_id"}
        fitted = self._take_fields(state)
        return {"version": PICKLE_VERSION, "attributes": state, "fitted": fitted}

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > PICKLE_VERSION:
            raise ValueError(f"A newer fastsgd pickled this {type(self).__name__}. Upgrade it.")
        for name, value in state["attributes"].items():
            setattr(self, name, value)
        self._restore_fields(state["fitted"])

    def _take_fields(self, attributes: dict[str, Any]) -> dict[str, Any]:
        """Removes what was fitted from `attributes`, and gives it as plain values."""
        return {}

    def _restore_fields(self, fitted: dict[str, Any]) -> None:
        pass


@described("vocabulary_", "fixed_vocabulary_")
class CountVectorizer(_Vectorizer, text.CountVectorizer):
    """Turn texts into rows of term counts, as scikit-learn's class of this name does.

    Examples
    --------
    >>> from fastsgd import CountVectorizer
    >>> vectorizer = CountVectorizer()
    >>> vectorizer.fit_transform(["The cat saw the dog.", "A dog!"]).toarray()
    array([[1, 1, 1, 2],
           [0, 1, 0, 0]])
    >>> vectorizer.vocabulary_
    {'cat': 0, 'dog': 1, 'saw': 2, 'the': 3}
    """

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], str] | None = None,
        tokenizer: Callable[[str], Any] | None = None,
        stop_words: str | list[str] | None = None,
        token_pattern: str | None = _WORDS,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Callable[[Any], Any] = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Iterable[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.int64,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            input=input, encoding=encoding, decode_error=decode_error, strip_accents=strip_accents,
            lowercase=lowercase, preprocessor=preprocessor, tokenizer=tokenizer,
            stop_words=stop_words, token_pattern=token_pattern, ngram_range=ngram_range,
            analyzer=analyzer, max_df=max_df, min_df=min_df, max_features=max_features,
            vocabulary=vocabulary, binary=binary, dtype=dtype,
        )  # fmt: skip
        self.n_jobs = n_jobs

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each term."""
        if "_vocabulary" not in vars(self):
            raise AttributeError(f"{type(self).__name__} has no vocabulary_ until it is fitted.")
        return self._vocabulary.mapping()

    @vocabulary_.setter
    def vocabulary_(self, mapping: dict[str, int]) -> None:
        self._vocabulary = Vocabulary(mapping)

    @vocabulary_.deleter
    def vocabulary_(self) -> None:
        del self._vocabulary

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Learn the vocabulary, and count the terms of each text.

        Parameters
        ----------
        raw_documents : iterable of str or bytes
            The texts. They are read once.
        y : ignored

        Returns
        -------
        CSR matrix of shape (n_texts, n_terms)
        """
        with self._fitting():
            if not self._learns_in_loops():
                return super().fit_transform(raw_documents)
            return self._learn(raw_documents).counts().matrix(self._dtype(), self.binary)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Give the term of each column.

        Parameters
        ----------
        input_features : ignored

        Returns
        -------
        ndarray of str objects, of shape (n_terms,)
        """
        if (terms := self._terms()) is None:
            return super().get_feature_names_out()
        return np.array(terms.listed.as_strings(), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return "_vocabulary" in vars(self)

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """A fit that fails or is interrupted leaves the vectorizer as it was."""
        self.__fastsgd_check__()
        before = dict(vars(self))
        try:
            with keeping_threads():
                yield
        except BaseException:
            self.__dict__ = before
            raise

    def _dtype(self) -> np.dtype:
        return np.dtype(np.intc if self.dtype is None else self.dtype)

    def _compiles(self) -> bool:
        dtype = self._dtype()
        return (dtype in WRITTEN_DTYPES or dtype.kind in "biu") and can_compile(self)

    def _learns_in_loops(self) -> bool:
        return self.vocabulary is None and self._counts_by_itself() and self._compiles()

    def _counts_by_itself(self) -> bool:
        return inherits(type(self), CountVectorizer, "_count_vocab")

    def _learn(self, documents: Iterable[Any]) -> Corpus:
        self._warn_for_unused_params()
        analyzer = Analyzer(self)
        corpus = Corpus(analyzer.analysis, analyzer.batches(documents), self._threads())
        if not len(corpus.terms):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        self._prune(corpus)
        self._vocabulary, self.fixed_vocabulary_ = Vocabulary(Terms(corpus.terms)), False
        return corpus

    def _prune(self, corpus: Corpus) -> None:
        least, most = (
            limit if isinstance(limit, int | np.integer) else limit * corpus.n_texts
            for limit in (self.min_df, self.max_df)
        )
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        if least <= 1 and most >= corpus.n_texts and self.max_features is None:
            return
        kept = np.flatnonzero((least <= corpus.text_counts) & (corpus.text_counts <= most))
        if self.max_features is not None and len(kept) > self.max_features:
            dtype = self._dtype()
            totals = (
                corpus.text_counts if self.binary or dtype.kind == "b" else corpus.term_counts()
            )
            # Ties fall as in scikit-learn only if the same sort gets the same type of number.
            totals = totals[kept].astype(sp.csr_matrix((1, 1), dtype=dtype).sum(axis=0).dtype)
            kept = np.sort(kept[np.argsort(-totals)[: self.max_features]])
        if not len(kept):
            raise ValueError(
                "After pruning, no terms remain. Try a lower min_df or a higher max_df."
            )
        corpus.keep(kept)

    def _terms(self) -> Terms | None:
        self._check_vocabulary()
        return self._vocabulary.terms()

    def _look_up(self, documents: Iterable[Any], terms: Terms) -> Counts:
        analyzer, table = Analyzer(self), terms.table
        return self._count(
            analyzer.batches(documents),
            len(terms),
            lambda _, batch: analyzer.analysis.look_up(table, stop_if_cancelled, batch),
        )

    def _check_vocabulary(self) -> None:
        """scikit-learn's check would build the dict."""
        if not vars(self).get("_vocabulary"):
            super()._check_vocabulary()

    def _count_vocab(self, raw_documents: Iterable[Any], fixed_vocab: bool) -> tuple[Any, Any]:
        """scikit-learn counts through this. It reads the first result only if it is learning."""
        if not fixed_vocab or not self._compiles() or (terms := self._terms()) is None:
            return super()._count_vocab(raw_documents, fixed_vocab)
        return None, self._look_up(raw_documents, terms).matrix(self._dtype(), binary=False)

    def _take_fields(self, attributes: dict[str, Any]) -> dict[str, Any]:
        vocabulary = attributes.pop("_vocabulary", None)
        if vocabulary is None or (terms := vocabulary.terms()) is None:
            if vocabulary is not None:
                attributes["vocabulary_"] = vocabulary.mapping()
            return {"terms": None}
        return {"terms": terms.listed.as_bytes()}

    def _restore_fields(self, fitted: dict[str, Any]) -> None:
        if fitted["terms"] is not None:
            self._vocabulary = Vocabulary(Terms.from_bytes(fitted["terms"]))


@described("vocabulary_", "fixed_vocabulary_", "idf_")
class TfidfVectorizer(text.TfidfVectorizer, CountVectorizer):
    """Turn texts into rows of tf-idf weights, as scikit-learn's class of this name does.

    Examples
    --------
    >>> from fastsgd import TfidfVectorizer
    >>> vectorizer = TfidfVectorizer().fit(["good film", "bad film"])
    >>> vectorizer.transform(["a good, good film"]).toarray().round(2)
    array([[0.  , 0.34, 0.94]])
    """

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], str] | None = None,
        tokenizer: Callable[[str], Any] | None = None,
        stop_words: str | list[str] | None = None,
        token_pattern: str | None = _WORDS,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Callable[[Any], Any] = "word",
        max_df: float = 1.0,
        min_df: float = 1,
        max_features: int | None = None,
        vocabulary: Mapping[str, int] | Iterable[str] | None = None,
        binary: bool = False,
        dtype: DTypeLike = np.float64,
        norm: str | None = "l2",
        use_idf: bool = True,
        smooth_idf: bool = True,
        sublinear_tf: bool = False,
        n_jobs: int | None = None,
    ) -> None:
        text.TfidfVectorizer.__init__(
            self,
            input=input, encoding=encoding, decode_error=decode_error, strip_accents=strip_accents,
            lowercase=lowercase, preprocessor=preprocessor, tokenizer=tokenizer,
            stop_words=stop_words, token_pattern=token_pattern, ngram_range=ngram_range,
            analyzer=analyzer, max_df=max_df, min_df=min_df, max_features=max_features,
            vocabulary=vocabulary, binary=binary, dtype=dtype, norm=norm, use_idf=use_idf,
            smooth_idf=smooth_idf, sublinear_tf=sublinear_tf,
        )  # fmt: skip
        self.n_jobs = n_jobs

    def fit(self, raw_documents: Iterable[Any], y: Any = None) -> Self:
        """Learn the vocabulary and the inverse document frequencies.

        Parameters
        ----------
        raw_documents : iterable of str or bytes
            The texts. They are read once.
        y : ignored

        Returns
        -------
        self
        """
        with self._fitting():
            if not self._weighs_in_loops() or not self._learns_in_loops():
                return super().fit(raw_documents)
            self._learn_weights(raw_documents)
            return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Any:
        """Fit, and give the rows of the same texts.

        Parameters
        ----------
        raw_documents : iterable of str or bytes
            The texts. They are read once.
        y : ignored

        Returns
        -------
        CSR matrix of shape (n_texts, n_terms)
        """
        with self._fitting():
            if not self._weighs_in_loops() or not self._learns_in_loops():
                return super().fit_transform(raw_documents)
            return self._weigh(self._learn_weights(raw_documents).counts())

    def transform(self, raw_documents: Iterable[Any]) -> Any:
        """Give the tf-idf weights of each text's known terms.

        Parameters
        ----------
        raw_documents : iterable of str or bytes
            The texts. They are read once.

        Returns
        -------
        CSR matrix of shape (n_texts, n_terms)
        """
        ready = self.__sklearn_is_fitted__() and self._weighs_in_loops()
        if not ready or (terms := self._terms()) is None or not self._has_idf_for(terms):
            return super().transform(raw_documents)
        if not (counts := self._look_up(raw_documents, terms)).n_rows:
            raise ValueError("Found 0 samples: there are no texts to transform.")
        return self._weigh(counts)

    def __sklearn_is_fitted__(self) -> bool:
        return "_tfidf" in vars(self)

    def _weighs_in_loops(self) -> bool:
        return self._dtype() in _FLOATS and self._counts_by_itself() and can_compile(self)

    def _has_idf_for(self, terms: Terms) -> bool:
        """A user may have edited either."""
        idf = getattr(self._tfidf, "idf_", None)
        return idf is None or np.shape(idf) == (len(terms),)

    def _learn_weights(self, documents: Iterable[Any]) -> Corpus:
        self._check_params()
        corpus, idf = self._learn(documents), None
        if self.use_idf:
            idf = corpus.text_counts.astype(self._dtype())
            idf += int(self.smooth_idf)
            np.divide(idf.dtype.type(corpus.n_texts + int(self.smooth_idf)), idf, out=idf)
            np.log(idf, out=idf)
            idf += 1
        self._set_weights({name: getattr(self, name) for name in _WEIGHTING}, idf)
        return corpus

    def _set_weights(self, settings: dict[str, Any], idf: np.ndarray | None) -> None:
        """In the place where scikit-learn's `idf_` and its Python path look for them."""
        self._tfidf = text.TfidfTransformer(**settings)
        if "_vocabulary" in vars(self):
            self._tfidf.n_features_in_ = len(self._vocabulary)
        if idf is not None:
            self._tfidf.idf_ = idf

    def _weigh(self, counts: Counts) -> Any:
        fitted, dtype = self._tfidf, self._dtype()
        idf = np.ascontiguousarray(fitted.idf_, dtype) if hasattr(fitted, "idf_") else None
        return counts.matrix(dtype, self.binary, Weighting(fitted.sublinear_tf, idf, fitted.norm))

    def _take_fields(self, attributes: dict[str, Any]) -> dict[str, Any]:
        weighting = None
        if (fitted := attributes.pop("_tfidf", None)) is not None:
            weighting = {name: getattr(fitted, name) for name in _WEIGHTING}
            weighting["idf"] = getattr(fitted, "idf_", None)
        return super()._take_fields(attributes) | {"weighting": weighting}

    def _restore_fields(self, fitted: dict[str, Any]) -> None:
        super()._restore_fields(fitted)
        if (weighting := fitted["weighting"]) is not None:
            self._set_weights({name: weighting[name] for name in _WEIGHTING}, weighting["idf"])


@described()
class HashingVectorizer(_Vectorizer, text.HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    """Turn texts into rows of hashed term counts, as scikit-learn's class of this name does.

    It learns nothing, so each part of the texts can be transformed by itself, anywhere.

    Examples
    --------
    >>> from fastsgd import HashingVectorizer
    >>> X = HashingVectorizer(ngram_range=(1, 2)).transform(["good film", "bad film"])
    >>> X.shape, X.nnz
    ((2, 1048576), 6)
    """

    def __init__(
        self,
        *,
        input: str = "content",
        encoding: str = "utf-8",
        decode_error: str = "strict",
        strip_accents: str | Callable[[str], str] | None = None,
        lowercase: bool = True,
        preprocessor: Callable[[Any], str] | None = None,
        tokenizer: Callable[[str], Any] | None = None,
        stop_words: str | list[str] | None = None,
        token_pattern: str | None = _WORDS,
        ngram_range: tuple[int, int] = (1, 1),
        analyzer: str | Callable[[Any], Any] = "word",
        n_features: int = 2**20,
        binary: bool = False,
        norm: str | None = "l2",
        alternate_sign: bool = True,
        dtype: DTypeLike = np.float64,
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            input=input, encoding=encoding, decode_error=decode_error, strip_accents=strip_accents,
            lowercase=lowercase, preprocessor=preprocessor, tokenizer=tokenizer,
            stop_words=stop_words, token_pattern=token_pattern, ngram_range=ngram_range,
            analyzer=analyzer, n_features=n_features, binary=binary, norm=norm,
            alternate_sign=alternate_sign, dtype=dtype,
        )  # fmt: skip
        self.n_jobs = n_jobs

    def transform(self, X: Iterable[Any]) -> Any:
        """Hash and count the terms of each text. No fit is needed.

        Parameters
        ----------
        X : iterable of str or bytes
            The texts. They are read once.

        Returns
        -------
        CSR matrix of shape (n_texts, n_features)
        """
        dtype, n_columns = np.dtype(self.dtype), self.n_features
        if not (
            dtype in WRITTEN_DTYPES
            and isinstance(n_columns, int | np.integer)
            and 1 <= n_columns < 2**31
            and self.norm in (None, "l1", "l2")
            and inherits(type(self), HashingVectorizer, "_get_hasher")
            and can_compile(self)
        ):
            return super().transform(X)
        analyzer, signed, n_columns = Analyzer(self), self.alternate_sign, int(n_columns)
        counts = self._count(
            analyzer.batches(X),
            n_columns,
            lambda _, batch: analyzer.analysis.hash(n_columns, signed, stop_if_cancelled, batch),
        )
        if self.norm is None:
            return counts.matrix(dtype, self.binary)
        dtype = dtype if dtype in _FLOATS else np.dtype(np.float64)
        return counts.matrix(dtype, self.binary, Weighting(norm=self.norm))
