from libc.stdint cimport int64_t

from fastsgd._kernels.primitives cimport Scan
from fastsgd._kernels.views cimport Matrix, offset_at, stored_between


cdef inline bint scan_rows(
    const Matrix* X, int64_t start, int64_t stop, Scan* found
) noexcept nogil:
    """Add rows [start, stop) to `found`. False if their offsets are broken; trusts nothing."""
    cdef int64_t first = offset_at(X, start), last = offset_at(X, stop), i, at
    cdef bint broken = first < 0 or last > X.n_stored
    for i in range(start, stop):
        broken |= offset_at(X, i) > offset_at(X, i + 1)
    if broken:
        return False
    X.ops.scan(stored_between(X, first, last), X.n_columns, found)
    for i in range(start, stop):  # Columns may fall from one row to the next.
        at = offset_at(X, i)
        if first < at < offset_at(X, i + 1):
            found.descents -= X.columns[at] <= X.columns[at - 1]
    return True


cdef inline bint is_canonical(const Scan* found) noexcept nogil:
    return not (found.outside or found.non_finite or found.zeros or found.descents)


cdef inline int64_t block_rows(const Matrix* X, int64_t n_rows) noexcept nogil:
    """As many rows as stay in the fastest caches between one look and the next."""
    return 1 + 2048 * n_rows // (X.n_stored + n_rows + 1)
