"""Learning a vocabulary. Each thread numbers the terms it meets, and their lists are merged."""

from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from fastsgd._kernels.text.counting import Census, TermList, merge
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.encoders.analyzer import Analyzer
from fastsgd.encoders.term_counts import TextRows, Weighting, call_all, count_batches, row_writer
from fastsgd.encoders.vocabulary import Terms

_DROPPED = 2**32 - 1


class _Tally(NamedTuple):
    """Sorted terms, how many texts hold each, and by thread the rank of each of its numbers."""

    terms: TermList
    text_counts: np.ndarray
    ranks: list[np.ndarray]

    @staticmethod
    def of(census: Census) -> "_Tally":
        terms, ranks, text_counts = census.finish(stop_if_cancelled)
        return _Tally(terms, text_counts, [ranks])

    def merge(self, other: "_Tally", threads: int) -> "_Tally":
        """Both lists are cut at the same terms, and each thread merges a pair of parts."""
        a, b = self.terms, other.terms
        a_cuts = [len(a) * k // threads for k in range(1, threads)] if len(a) else []
        b_cuts = [b.count_before(a, cut) for cut in a_cuts]
        parts = list(
            zip(pairwise([0, *a_cuts, len(a)]), pairwise([0, *b_cuts, len(b)]), strict=True)
        )
        a_ranks, b_ranks = np.empty(len(a), np.uint32), np.empty(len(b), np.uint32)

        def merge_part(i: int, i_end: int, j: int, j_end: int) -> tuple[TermList, np.ndarray]:
            return merge(
                *(a.part(i, i_end), self.text_counts[i:i_end], a_ranks[i:i_end]),
                *(b.part(j, j_end), other.text_counts[j:j_end], b_ranks[j:j_end]),
            )

        merged = call_all([partial(merge_part, *i, *j) for i, j in parts], threads)
        lists, first = [terms for terms, _ in merged], 0
        for ((i, i_end), (j, j_end)), terms in zip(parts, lists, strict=True):
            a_ranks[i:i_end] += first
            b_ranks[j:j_end] += first
            first += len(terms)
        joined: list[TermList] = []

        def join() -> np.ndarray:
            joined.append(TermList.join(lists))
            return np.concatenate([counts for _, counts in merged])

        calls: list[Callable[[], np.ndarray]] = [
            join,
            *(partial(_renumbered, each, a_ranks) for each in self.ranks),
            *(partial(_renumbered, each, b_ranks) for each in other.ranks),
        ]
        text_counts, *ranks = call_all(calls, threads)
        return _Tally(joined[0], text_counts, ranks)


def _renumbered(ranks: np.ndarray, new_ranks: np.ndarray) -> np.ndarray:
    return new_ranks.take(ranks)


class Corpus:
    """The sorted terms of some texts, and their rows before the terms are given columns."""

    def __init__(self, analyzer: Analyzer, texts: Iterable[object], threads: int = 1) -> None:
        censuses = [Census() for _ in range(threads)]
        counters = [partial(analyzer.analysis.learn, each, stop_if_cancelled) for each in censuses]
        self._blocks = count_batches(analyzer.batches(texts), counters)
        self._threads = 1 + max((block.thread for block in self._blocks), default=0)
        tallies = call_all(
            [partial(_Tally.of, each) for each in censuses[: self._threads]], threads
        )
        while len(tallies) > 1:
            pairs = zip(tallies[::2], tallies[1::2], strict=False)
            odd = tallies[len(tallies) // 2 * 2 :]
            tallies = [a.merge(b, self._threads) for a, b in pairs] + odd
        listed, self.text_counts, self._ranks = tallies[0]
        self.terms = Terms(listed)
        self.n_texts = sum(block.n_rows for block in self._blocks)

    def term_counts(self) -> np.ndarray:
        totals = np.zeros(len(self.terms), np.int64)
        for thread, ranks in enumerate(self._ranks):
            own = np.zeros(len(ranks), np.int64)
            for block in (block for block in self._blocks if block.thread == thread):
                block.add_counts(own)
            totals[ranks] += own
        return totals

    def prune(
        self, min_df: float, max_df: float, max_features: int | None, dtype: np.dtype, binary: bool
    ) -> None:
        """Drops the terms that a vectorizer with these parameters drops."""
        if not len(self.terms):
            raise ValueError("empty vocabulary; perhaps the documents only contain stop words")
        least, most = (
            limit if isinstance(limit, int | np.integer) else limit * self.n_texts
            for limit in (min_df, max_df)
        )
        if most < least:
            raise ValueError("max_df corresponds to < documents than min_df")
        if least <= 1 and most >= self.n_texts and max_features is None:
            return
        kept = np.flatnonzero((least <= self.text_counts) & (self.text_counts <= most))
        if max_features is not None and len(kept) > max_features:
            totals = self.text_counts if binary or dtype.kind == "b" else self.term_counts()
            # Ties fall as in scikit-learn only if the same sort gets the same type of number.
            totals = totals[kept].astype(np.zeros(1, dtype).sum().dtype)
            kept = np.sort(kept[np.argsort(-totals)[:max_features]])
        if not len(kept):
            raise ValueError(
                "After pruning, no terms remain. Try a lower min_df or a higher max_df."
            )
        columns = np.full(len(self.terms), _DROPPED, np.uint32)
        columns[kept] = np.arange(len(kept))
        self._ranks = [columns[ranks] for ranks in self._ranks]
        self.terms, self.text_counts = Terms(self.terms.listed.take(kept)), self.text_counts[kept]

    def idf(self, smooth: bool, dtype: np.dtype) -> np.ndarray:
        """The inverse document frequencies, rounded as in scikit-learn."""
        idf = self.text_counts.astype(dtype)
        idf += int(smooth)
        np.divide(dtype.type(self.n_texts + int(smooth)), idf, out=idf)
        np.log(idf, out=idf)
        idf += 1
        return idf

    def rows(
        self, dtype: np.dtype, binary: bool = False, weighting: Weighting | None = None
    ) -> TextRows:
        """The counts are freed as they are written, so this works once."""
        n_columns = len(self.terms)
        calls = [
            partial(block.renumber, self._ranks[block.thread], n_columns, stop_if_cancelled)
            for block in self._blocks
        ]
        call_all(calls, self._threads)
        return row_writer(n_columns, dtype, binary, weighting)(self._blocks, self._threads)
