"""Local clusters, and generated data that their workers load for themselves."""

from contextlib import contextmanager
from functools import lru_cache
from uuid import uuid4

import dask.array as da
import numpy as np
import scipy.sparse as sp
from distributed import Client, LocalCluster

from bench import workloads

BLOCKS = 8


@contextmanager
def local_client(n_workers):
    with (
        LocalCluster(
            n_workers=n_workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
            memory_limit=0,
            silence_logs=100,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


_generated = lru_cache(maxsize=1)(workloads.generated)


def _block(name, k, by_label, labels):
    X, y = _generated(name)
    rows = np.argsort(y, kind="stable") if by_label else np.arange(len(y))
    rows = np.split(rows, BLOCKS)[k]
    return y[rows] if labels else sp.csr_matrix(X[rows])


def on_workers(client, name, by_label=False, blocks=BLOCKS):
    """X and y, or their first blocks. Each worker holds a run of neighbouring blocks."""
    shape, workers = workloads.GENERATED[name], sorted(client.nthreads())
    sizes, graphs = (shape.rows // BLOCKS,) * blocks, ({}, {})
    X_name, y_name = (f"{part}-{uuid4().hex}" for part in "Xy")
    for k in range(blocks):
        home = [workers[k * len(workers) // blocks]]
        for labels, key in enumerate([(X_name, k, 0), (y_name, k)]):
            future = client.submit(_block, name, k, by_label, labels, key=key, workers=home)
            graphs[labels][key] = future
    for graph in graphs:
        client.gather(client.map(np.shape, list(graph.values())))
    meta = sp.csr_matrix((0, 0), dtype=np.float32)
    X = da.Array(graphs[0], X_name, (sizes, (shape.columns,)), meta=meta)
    return X, da.Array(graphs[1], y_name, (sizes,), meta=np.empty(0, int))
