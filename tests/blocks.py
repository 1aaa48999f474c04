"""Small Dask arrays for the tests."""

from itertools import pairwise
from uuid import uuid4

import dask.array as da
import numpy as np
import scipy.sparse as sp

# Uneven, with an empty block and one of a single row.
CUTS = (0, 0.05, 0.05, 0.0502, 0.6, 1)


def in_blocks(array, cuts=CUTS):
    edges = (np.array(cuts) * array.shape[0]).round().astype(int)
    parts = [array[low:high] for low, high in pairwise(edges)]
    name = f"blocks-{uuid4().hex}"
    rest = (0,) * (array.ndim - 1)
    graph = {(name, k, *rest): part for k, part in enumerate(parts)}
    chunks = (tuple(np.diff(edges).tolist()), *((size,) for size in array.shape[1:]))
    meta = sp.csr_matrix((0, 0), dtype=array.dtype) if sp.issparse(array) else array[:0]
    return da.Array(graph, name, chunks, meta=meta)


def sorted_by(key, *arrays):
    order = np.argsort(key, kind="stable")
    return [array[order] for array in arrays]
