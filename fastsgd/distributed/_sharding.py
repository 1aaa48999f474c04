"""Lays the rows out as one shard on each worker, all of one size and all alike."""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from itertools import pairwise

import numpy as np
from distributed import Future

from fastsgd.constants import LEAST_ROWS_PER_REPLICA
from fastsgd.core.rows import MOST_INDEX
from fastsgd.distributed._cluster import Cluster
from fastsgd.distributed._homogeneity import alike, sketch
from fastsgd.distributed._shard import Shard, Summary, deal, join

Piece = tuple[int, int, int]  # A block, and the start and stop of some rows in it.


@dataclass(frozen=True, slots=True)
class Shards:
    cluster: Cluster
    futures: list[Future]
    threads: int  # For each of their tasks.
    summary: Summary  # Of them all.


def lay_out(
    cluster: Cluster,
    parts: list[Future],
    summaries: list[Summary],
    workers: dict[str, int],
    n_jobs: int | None,
    seed: int,
) -> Shards:
    """What a shard holds follows from the rows, the seed and the number of workers.

    It never depends on where a block happened to lie, or a seed would not give one result.
    """
    sizes, summary = [each.n_rows for each in summaries], reduce(Summary.joined, summaries)
    n_rows, dtype = summary.n_rows, summary.dtype
    count = max(min(len(workers), n_rows // max(LEAST_ROWS_PER_REPLICA, len(workers))), 1)
    if n_rows > count * MOST_INDEX:
        raise ValueError(f"X has {n_rows} rows; the limit is {MOST_INDEX} for each worker.")
    stretches = _stretches(sizes, count)
    cluster.homes = _nearest_workers(cluster, parts, stretches, list(workers))

    def piece(block: int, start: int, stop: int) -> Future:
        whole = stop - start == sizes[block]
        return (
            parts[block] if whole else cluster.submit(Shard.take, parts[block], slice(start, stop))
        )

    shards = [
        cluster.submit(join, dtype, *(piece(*each) for each in stretch), at=k)
        for k, stretch in enumerate(stretches)
    ]
    parts.clear()  # Lets Dask free the blocks as they are joined.
    if count > 1 and not alike(cluster.gather(cluster.on_each(sketch, shards))):
        shards = _exchange(cluster, shards, dtype, seed)

    threads = n_jobs or 1
    threads = threads if threads > 0 else max(min(workers.values()) + 1 + threads, 1)
    return Shards(cluster, shards, threads, summary)


def _stretches(sizes: list[int], count: int) -> list[list[Piece]]:
    """Cuts the blocks, laid end to end, into `count` equal stretches."""
    edges, stretches = np.cumsum([0, *sizes]), []
    for low, high in pairwise(sum(sizes) * k // count for k in range(count + 1)):
        blocks = range(np.searchsorted(edges, low, "right") - 1, np.searchsorted(edges, high))
        stretches.append(
            [(b, int(max(low - edges[b], 0)), int(min(high - edges[b], sizes[b]))) for b in blocks]
        )
    return stretches


def _nearest_workers(
    cluster: Cluster, parts: list[Future], stretches: list[list[Piece]], workers: list[str]
) -> list[str]:
    """For each stretch, the free worker that already holds most of its rows."""
    holders, homes = cluster.client.who_has(parts), []
    for stretch in stretches:
        held: Counter[str] = Counter()
        for block, start, stop in stretch:
            held.update(dict.fromkeys(holders.get(parts[block].key, ()), stop - start))
        homes.append(max((name for name in workers if name not in homes), key=held.__getitem__))
    return homes


def _exchange(cluster: Cluster, shards: list[Future], dtype: np.dtype, seed: int) -> list[Future]:
    """Every shard deals its rows out to all. Hands go round, so the larger ones spread evenly."""
    count = len(shards)
    hands = [
        [
            cluster.submit(deal, shard, count, (to + k) % count, (seed, k), at=k)
            for to in range(count)
        ]
        for k, shard in enumerate(shards)
    ]
    return [cluster.submit(join, dtype, *(own[to] for own in hands), at=to) for to in range(count)]
