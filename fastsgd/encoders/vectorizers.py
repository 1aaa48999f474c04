"""scikit-learn's three vectorizers, which hand their work to a `TextEncoding` where they can."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy, deepcopy
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Integral
from typing import Any, Self, TypeAlias, TypedDict

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike
from sklearn import get_config
from sklearn.feature_extraction import text
from sklearn.utils.validation import check_is_fitted

from fastsgd.core.threads import keeping_threads, thread_count
from fastsgd.encoders.analyzer import WORDS, Analyzer
from fastsgd.encoders.corpus import Corpus
from fastsgd.encoders.term_counts import FLOAT_DTYPES, WRITTEN_DTYPES, TextRows, Weighting
from fastsgd.encoders.text import TextEncoding
from fastsgd.encoders.vocabulary import Buckets, Terms, Vocabulary

Matrix: TypeAlias = sp.csr_matrix | sp.csr_array
Vectorizer: TypeAlias = text.CountVectorizer | text.HashingVectorizer  # Ours, or scikit-learn's.

PICKLE_VERSION = 1
# The methods of scikit-learn that the loops stand in for, and that a subclass may have replaced.
_STEPS = frozenset({
    "decode", "build_analyzer", "build_preprocessor", "build_tokenizer", "_white_spaces",
    "_word_ngrams", "_char_ngrams", "_char_wb_ngrams", "_sort_features", "_limit_features",
})  # fmt: skip


@dataclass(frozen=True)
class Learnt:
    """All that a fit leaves. Users and scikit-learn's code may also set each part by itself."""

    vocabulary: Vocabulary | None = None
    fixed: bool | None = None
    tfidf: text.TfidfTransformer | None = None

    @property
    def terms(self) -> Terms | None:
        return None if self.vocabulary is None else self.vocabulary.terms()

    @property
    def weighting(self) -> Weighting | None:
        if (tfidf := self.tfidf) is None:
            return None
        idf = getattr(tfidf, "idf_", None)
        return Weighting(tfidf.sublinear_tf, idf, tfidf.norm, tfidf.use_idf, tfidf.smooth_idf)

    def weighted(self, weighting: Weighting | None) -> Self:
        """In the class that scikit-learn's `idf_` and its Python path expect."""
        if weighting is None:
            return self
        settings = weighting._asdict()
        idf = settings.pop("idf")
        tfidf = text.TfidfTransformer(**settings)
        if self.vocabulary is not None:
            tfidf.n_features_in_ = len(self.vocabulary)
        if idf is not None:
            tfidf.idf_ = idf
        return replace(self, tfidf=tfidf)


class _Pickled(TypedDict):
    version: int
    attributes: dict[str, object]
    fitted: "_PickledFit"


class _PickledFit(TypedDict, total=False):
    terms: np.ndarray | None
    weighting: Mapping[str, Any] | None


def _part(field: str, name: str) -> property:
    """The attribute by which scikit-learn knows a field of `Learnt`."""

    def get(self: "_Vectorizer") -> object:
        if (value := getattr(self._learnt, field)) is None:
            raise AttributeError(f"{type(self).__name__} has no {name} until it is fitted.")
        return value

    def put(self: "_Vectorizer", value: Any = None) -> None:
        self._learnt = replace(self._learnt, **{field: value})

    return property(get, put, put)


class _Vectorizer:
    """What the three have in common."""

    n_jobs: int | None
    _validate_params: Callable[[], None]
    _learnt = Learnt()

    def _check(self) -> None:
        self._validate_params()
        self._threads()

    def _threads(self) -> int:
        if self.n_jobs is None:
            return 1
        if not isinstance(self.n_jobs, Integral) or self.n_jobs == 0:
            raise ValueError(f"n_jobs must be None or an integer but 0, not {self.n_jobs!r}.")
        return min(thread_count(int(self.n_jobs)), thread_count(-1))

    def _encode(
        self,
        documents: Iterable[object],
        columns: Terms | Buckets,
        dtype: np.dtype,
        binary: bool,
        weighting: Weighting | None = None,
    ) -> Matrix:
        """The parameters are read anew in each call, as scikit-learn reads them."""
        encoding = TextEncoding(analyzer_of(self), columns, dtype, binary, weighting)
        return _as_csr(encoding.encode(documents, self._threads()))

    def __getstate__(self) -> _Pickled:
        """The parameters, and under "fitted" the fields that a model file has."""
        learnt, attributes = self._learnt, dict(vars(self))
        for name in ("_learnt", "_stop_words_id"):
            attributes.pop(name, None)
        if learnt.fixed is not None:
            attributes["fixed_vocabulary_"] = learnt.fixed
        terms, weighting = learnt.terms, learnt.weighting
        if terms is None and learnt.vocabulary is not None:
            attributes["vocabulary_"] = learnt.vocabulary.mapping()
        fitted = _PickledFit(
            terms=None if terms is None else terms.listed.as_bytes(),
            weighting=None if weighting is None else weighting._asdict(),
        )
        return {"version": PICKLE_VERSION, "attributes": attributes, "fitted": fitted}

    def __setstate__(self, state: _Pickled) -> None:
        if state["version"] > PICKLE_VERSION:
            raise ValueError(f"A newer fastsgd pickled this {type(self).__name__}. Upgrade it.")
        for name, value in state["attributes"].items():
            setattr(self, name, value)
        if (terms := state["fitted"].get("terms")) is not None:
            self._learnt = replace(self._learnt, vocabulary=Vocabulary(Terms.from_bytes(terms)))
        if (weighting := state["fitted"].get("weighting")) is not None:
            self._learnt = self._learnt.weighted(Weighting(**weighting))


class CountVectorizer(_Vectorizer, text.CountVectorizer):
    r"""Turn texts into rows of term counts, as scikit-learn's class of this name does.

    Parameters
    ----------
    input : {'content', 'filename', 'file'}, default='content'
        Whether an item is a text, a path or an open file.
    encoding : str, default='utf-8'
        How bytes and files are decoded.
    decode_error : {'strict', 'ignore', 'replace'}, default='strict'
        What to do with bytes that do not decode.
    strip_accents : {'ascii', 'unicode'}, callable or None, default=None
        Remove accents; 'ascii' also removes whatever has no ASCII form.
    lowercase : bool, default=True
        Lower the texts first, as str.lower does.
    preprocessor : callable or None, default=None
        Takes the place of `lowercase` and `strip_accents`.
    tokenizer : callable or None, default=None
        Cuts a text into words, in place of `token_pattern`.
    stop_words : 'english', list or None, default=None
        Words to leave out before n-grams are formed.
    token_pattern : str or None, default=r'(?u)\b\w\w+\b'
        A regular expression for a word. If it has a group, the word is what that matches.
    ngram_range : (int, int), default=(1, 1)
        The fewest and the most words, or characters, in a term.
    analyzer : {'word', 'char', 'char_wb'} or callable, default='word'
        What terms are made of: words, characters, or the characters of one word with a
        space on each side. A function gives the terms of a text itself.
    max_df : float or int, default=1.0
        Drop terms that are in more than this share, or number, of texts.
    min_df : float or int, default=1
        Drop terms that are in less than this share, or number, of texts.
    max_features : int or None, default=None
        Keep only this many of the most frequent terms.
    vocabulary : mapping, iterable or None, default=None
        The column of each term, or the terms in order. None learns them from the texts.
    binary : bool, default=False
        Count a term once in a text, however often it occurs.
    dtype : dtype, default=np.int64
        The type of the matrix's values.
    n_jobs : int or None, default=None
        Threads: None is one, and -1 all cores. The result is the same.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each term. It is built when first asked for.
    fixed_vocabulary_ : bool
        Whether `vocabulary` gave the terms.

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
        token_pattern: str | None = WORDS,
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

    fixed_vocabulary_ = _part("fixed", "fixed_vocabulary_")

    @property
    def vocabulary_(self) -> dict[str, int]:
        """The column of each term."""
        if self._learnt.vocabulary is None:
            raise AttributeError(f"{type(self).__name__} has no vocabulary_ until it is fitted.")
        return self._learnt.vocabulary.mapping()

    @vocabulary_.setter
    def vocabulary_(self, mapping: dict[str, int]) -> None:
        self._learnt = replace(self._learnt, vocabulary=Vocabulary(mapping))

    @vocabulary_.deleter
    def vocabulary_(self) -> None:
        self._learnt = replace(self._learnt, vocabulary=None)

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Matrix:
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
            corpus = self._corpus(raw_documents)
            rows = corpus.rows(self._dtype(), self.binary)
            self._learnt = Learnt(Vocabulary(corpus.terms), False, self._learnt.tfidf)
            return _as_csr(rows)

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
        return np.array(terms.strings(), dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt.vocabulary is not None

    @contextmanager
    def _fitting(self) -> Iterator[None]:
        """scikit-learn's own code sets a part at a time, so a failure must put the old fit back."""
        self._check()
        before = self._learnt
        try:
            with keeping_threads():
                yield
        except BaseException:
            self._learnt = before
            raise

    def _dtype(self) -> np.dtype:
        return np.dtype(np.intc if self.dtype is None else self.dtype)

    def _compiles(self) -> bool:
        dtype = self._dtype()
        return (dtype in FLOAT_DTYPES or dtype.kind in "biu") and _can_compile(self)

    def _learns_in_loops(self) -> bool:
        return self.vocabulary is None and self._counts_by_itself() and self._compiles()

    def _counts_by_itself(self) -> bool:
        return _inherits(type(self), CountVectorizer, "_count_vocab")

    def _corpus(self, documents: Iterable[object]) -> Corpus:
        self._warn_for_unused_params()
        corpus = Corpus(analyzer_of(self), documents, self._threads())
        corpus.prune(self.min_df, self.max_df, self.max_features, self._dtype(), self.binary)
        return corpus

    def _terms(self) -> Terms | None:
        self._check_vocabulary()
        return self._learnt.terms

    def _check_vocabulary(self) -> None:
        """scikit-learn's check would build the dict."""
        if not self._learnt.vocabulary:
            super()._check_vocabulary()

    def _count_vocab(
        self, raw_documents: Iterable[object], fixed_vocab: bool
    ) -> tuple[dict[str, int] | None, Matrix]:
        """scikit-learn counts through this. It reads the first result only if it is learning."""
        if not fixed_vocab or not self._compiles() or (terms := self._terms()) is None:
            return super()._count_vocab(raw_documents, fixed_vocab)
        return None, self._encode(raw_documents, terms, self._dtype(), binary=False)


class TfidfVectorizer(text.TfidfVectorizer, CountVectorizer):
    r"""Turn texts into rows of tf-idf weights, as scikit-learn's class of this name does.

    Parameters
    ----------
    input : {'content', 'filename', 'file'}, default='content'
        Whether an item is a text, a path or an open file.
    encoding : str, default='utf-8'
        How bytes and files are decoded.
    decode_error : {'strict', 'ignore', 'replace'}, default='strict'
        What to do with bytes that do not decode.
    strip_accents : {'ascii', 'unicode'}, callable or None, default=None
        Remove accents; 'ascii' also removes whatever has no ASCII form.
    lowercase : bool, default=True
        Lower the texts first, as str.lower does.
    preprocessor : callable or None, default=None
        Takes the place of `lowercase` and `strip_accents`.
    tokenizer : callable or None, default=None
        Cuts a text into words, in place of `token_pattern`.
    stop_words : 'english', list or None, default=None
        Words to leave out before n-grams are formed.
    token_pattern : str or None, default=r'(?u)\b\w\w+\b'
        A regular expression for a word. If it has a group, the word is what that matches.
    ngram_range : (int, int), default=(1, 1)
        The fewest and the most words, or characters, in a term.
    analyzer : {'word', 'char', 'char_wb'} or callable, default='word'
        What terms are made of: words, characters, or the characters of one word with a
        space on each side. A function gives the terms of a text itself.
    max_df : float or int, default=1.0
        Drop terms that are in more than this share, or number, of texts.
    min_df : float or int, default=1
        Drop terms that are in less than this share, or number, of texts.
    max_features : int or None, default=None
        Keep only this many of the most frequent terms.
    vocabulary : mapping, iterable or None, default=None
        The column of each term, or the terms in order. None learns them from the texts.
    binary : bool, default=False
        Count a term once in a text, however often it occurs.
    dtype : dtype, default=np.float64
        The type of the matrix's values.
    norm : {'l2', 'l1'} or None, default='l2'
        Scale each row to length 1 in this norm.
    use_idf : bool, default=True
        Multiply a term's count by 1 + log(texts / texts with the term).
    smooth_idf : bool, default=True
        Add 1 to both numbers of texts in that formula.
    sublinear_tf : bool, default=False
        Use 1 + log(count) in place of a count.
    n_jobs : int or None, default=None
        Threads: None is one, and -1 all cores. The result is the same.

    Attributes
    ----------
    vocabulary_ : dict
        The column of each term. It is built when first asked for.
    fixed_vocabulary_ : bool
        Whether `vocabulary` gave the terms.
    idf_ : ndarray of shape (n_terms,)
        The factor of each column, if `use_idf`.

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
        token_pattern: str | None = WORDS,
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

    _tfidf = _part("tfidf", "_tfidf")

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
            self._learnt = self._learn(raw_documents)[1]
            return self

    def fit_transform(self, raw_documents: Iterable[Any], y: Any = None) -> Matrix:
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
            corpus, learnt = self._learn(raw_documents)
            rows = corpus.rows(self._dtype(), self.binary, learnt.weighting)
            self._learnt = learnt
            return _as_csr(rows)

    def transform(self, raw_documents: Iterable[Any]) -> Matrix:
        """Give the tf-idf weights of each text's known terms.

        Parameters
        ----------
        raw_documents : iterable of str or bytes
            The texts. They are read once.

        Returns
        -------
        CSR matrix of shape (n_texts, n_terms)
        """
        if not (
            (weighting := self._learnt.weighting)
            and self._weighs_in_loops()
            and (terms := self._terms())
            and (weighting.idf is None or np.shape(weighting.idf) == (len(terms),))  # After edits.
        ):
            return super().transform(raw_documents)
        return self._encode(raw_documents, terms, self._dtype(), self.binary, weighting)

    def __sklearn_is_fitted__(self) -> bool:
        return self._learnt.tfidf is not None

    def _weighs_in_loops(self) -> bool:
        return self._dtype() in FLOAT_DTYPES and self._counts_by_itself() and _can_compile(self)

    def _learn(self, documents: Iterable[object]) -> tuple[Corpus, Learnt]:
        self._check_params()
        corpus = self._corpus(documents)
        idf = corpus.idf(self.smooth_idf, self._dtype()) if self.use_idf else None
        weighting = Weighting(self.sublinear_tf, idf, self.norm, self.use_idf, self.smooth_idf)
        return corpus, Learnt(Vocabulary(corpus.terms), False).weighted(weighting)


class HashingVectorizer(_Vectorizer, text.HashingVectorizer, auto_wrap_output_keys=None):  # type: ignore[call-arg]
    r"""Turn texts into rows of hashed term counts, as scikit-learn's class of this name does.

    It learns nothing, so each part of the texts can be transformed by itself, anywhere.

    Parameters
    ----------
    input : {'content', 'filename', 'file'}, default='content'
        Whether an item is a text, a path or an open file.
    encoding : str, default='utf-8'
        How bytes and files are decoded.
    decode_error : {'strict', 'ignore', 'replace'}, default='strict'
        What to do with bytes that do not decode.
    strip_accents : {'ascii', 'unicode'}, callable or None, default=None
        Remove accents; 'ascii' also removes whatever has no ASCII form.
    lowercase : bool, default=True
        Lower the texts first, as str.lower does.
    preprocessor : callable or None, default=None
        Takes the place of `lowercase` and `strip_accents`.
    tokenizer : callable or None, default=None
        Cuts a text into words, in place of `token_pattern`.
    stop_words : 'english', list or None, default=None
        Words to leave out before n-grams are formed.
    token_pattern : str or None, default=r'(?u)\b\w\w+\b'
        A regular expression for a word. If it has a group, the word is what that matches.
    ngram_range : (int, int), default=(1, 1)
        The fewest and the most words, or characters, in a term.
    analyzer : {'word', 'char', 'char_wb'} or callable, default='word'
        What terms are made of: words, characters, or the characters of one word with a
        space on each side. A function gives the terms of a text itself.
    n_features : int, default=1048576
        The number of columns that terms are hashed into.
    binary : bool, default=False
        Count a term once in a text, however often it occurs.
    norm : {'l2', 'l1'} or None, default='l2'
        Scale each row to length 1 in this norm.
    alternate_sign : bool, default=True
        Let the hash also choose a sign, so that collisions cancel.
    dtype : dtype, default=np.float64
        The type of the matrix's values.
    n_jobs : int or None, default=None
        Threads: None is one, and -1 all cores. The result is the same.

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
        token_pattern: str | None = WORDS,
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

    def transform(self, X: Iterable[Any]) -> Matrix:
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
            and _inherits(type(self), HashingVectorizer, "_get_hasher")
            and _can_compile(self)
        ):
            return super().transform(X)
        buckets = Buckets(int(n_columns), self.alternate_sign)
        weighting = None if self.norm is None else Weighting(norm=self.norm)
        return self._encode(X, buckets, dtype, self.binary, weighting)


def check_parameters(vectorizer: CountVectorizer | HashingVectorizer) -> None:
    vectorizer._check()


def learnt_by(vectorizer: CountVectorizer) -> Learnt:
    return vectorizer._learnt


def teach(vectorizer: CountVectorizer, learnt: Learnt) -> None:
    vectorizer._learnt = learnt


def sklearn_copy(vectorizer: CountVectorizer | HashingVectorizer) -> Vectorizer:
    """A copy in the class of the same name that this one is built on."""
    parameters = vectorizer.get_params(deep=False)
    del parameters["n_jobs"]
    theirs = getattr(text, type(vectorizer).__name__)(**parameters)
    if isinstance(vectorizer, CountVectorizer):
        check_is_fitted(vectorizer)
        theirs.vocabulary_, learnt = dict(vectorizer.vocabulary_), vectorizer._learnt
        if learnt.fixed is not None:
            theirs.fixed_vocabulary_ = learnt.fixed
        if learnt.tfidf is not None:
            theirs._tfidf = deepcopy(learnt.tfidf)
    return theirs


def _can_compile(vectorizer: Vectorizer) -> bool:
    """A user's tokenizer or analyzer may give any objects as terms, so those stay in Python."""
    sizes, accents = vectorizer.ngram_range, vectorizer.strip_accents
    return (
        (
            vectorizer.analyzer in ("char", "char_wb")
            or (vectorizer.analyzer == "word" and vectorizer.tokenizer is None)
        )
        and (accents in (None, "ascii", "unicode") or callable(accents))
        and type(sizes) is tuple
        and len(sizes) == 2
        and all(isinstance(n, int | np.integer) for n in sizes)
        and 0 <= sizes[0] <= sizes[1]
        and _STEPS.isdisjoint(vars(vectorizer))
        and _keeps_the_steps(vectorizer.__class__)
    )


@lru_cache(maxsize=32)
def _keeps_the_steps(kind: type) -> bool:
    return all(_inherits(kind, CountVectorizer, name) for name in _STEPS if hasattr(kind, name))


def _inherits(kind: type, base: type, method: str) -> bool:
    return getattr(kind, method) is getattr(base, method)


def analyzer_of(vectorizer: Vectorizer) -> Analyzer:
    stop_words = None
    if vectorizer.analyzer == "word" and (words := vectorizer.get_stop_words()):
        vectorizer.build_analyzer()  # It warns of stop words that can never match.
        stop_words = frozenset(words)
    return Analyzer(
        vectorizer.input, vectorizer.encoding, vectorizer.decode_error, vectorizer.strip_accents,
        vectorizer.lowercase, vectorizer.preprocessor, stop_words, vectorizer.token_pattern,
        vectorizer.ngram_range, vectorizer.analyzer,
    )  # fmt: skip


def _as_csr(rows: TextRows) -> Matrix:
    kind = sp.csr_array if get_config().get("sparse_interface") == "sparray" else sp.csr_matrix
    offsets, columns, values, n_columns = rows
    if len(offsets) == 2:  # SciPy's checks would take longer than all else does for one text.
        matrix = copy(_empty_row(kind, n_columns))
        matrix.data, matrix.indices, matrix.indptr = values, columns, offsets
    else:
        matrix = kind((values, columns, offsets), shape=(len(offsets) - 1, n_columns))
    matrix.has_canonical_format = True
    return matrix


@lru_cache(maxsize=64)
def _empty_row(kind: type, n_columns: int) -> Matrix:
    return kind((1, n_columns))
