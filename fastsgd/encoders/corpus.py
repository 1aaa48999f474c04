"""Learning a vocabulary. Each thread numbers the terms it meets, and their lists are merged."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from fastsgd._kernels.text.counting import Analysis, Batch, Census, TermList, merge
from fastsgd.core.threads import stop_if_cancelled
from fastsgd.encoders.term_counts import Counts, call_all, count_batches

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
        calls: list[Callable[[], Any]] = [
            partial(TermList.join, lists),
            partial(np.concatenate, [counts for _, counts in merged]),
            *(partial(a_ranks.take, each) for each in self.ranks),
            *(partial(b_ranks.take, each) for each in other.ranks),
        ]
        terms, text_counts, *ranks = call_all(calls, threads)
        return _Tally(terms, text_counts, ranks)


class Corpus:
    """The sorted terms of some texts, and their rows before the terms are given columns."""

    def __init__(self, analysis: Analysis, batches: Iterator[Batch], threads: int) -> None:
        censuses = [Census() for _ in range(threads)]
        self._blocks = count_batches(
            batches, threads, lambda k, batch: analysis.learn(censuses[k], stop_if_cancelled, batch)
        )
        self._threads = 1 + max((thread for thread, _ in self._blocks), default=0)
        tallies = call_all(
            [partial(_Tally.of, each) for each in censuses[: self._threads]], threads
        )
        while len(tallies) > 1:
            pairs = zip(tallies[::2], tallies[1::2], strict=False)
            odd = tallies[len(tallies) // 2 * 2 :]
            tallies = [a.merge(b, self._threads) for a, b in pairs] + odd
        self.terms, self.text_counts, self._ranks = tallies[0]
        self.n_texts = sum(block.n_rows for _, block in self._blocks)

    def term_counts(self) -> np.ndarray:
        totals = np.zeros(len(self.terms), np.int64)
        for thread, ranks in enumerate(self._ranks):
            own = np.zeros(len(ranks), np.int64)
            for block in (block for owner, block in self._blocks if owner == thread):
                block.add_counts(own)
            totals[ranks] += own
        return totals

    def keep(self, places: np.ndarray) -> None:
        """Drops all terms but those at these ascending places."""
        columns = np.full(len(self.terms), _DROPPED, np.uint32)
        columns[places] = np.arange(len(places))
        self._ranks = [columns[ranks] for ranks in self._ranks]
        self.terms, self.text_counts = self.terms.take(places), self.text_counts[places]

    def counts(self) -> Counts:
        n_columns = len(self.terms)
        calls = [
            partial(block.renumber, self._ranks[thread], n_columns, stop_if_cancelled)
            for thread, block in self._blocks
        ]
        call_all(calls, self._threads)
        return Counts([block for _, block in self._blocks], n_columns, self._threads)
