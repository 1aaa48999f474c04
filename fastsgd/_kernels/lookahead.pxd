# A shuffled epoch waits on memory, not on arithmetic. Each step asks for what later steps need:
# offsets and targets far ahead, then the row that they point to, then that row's weights.

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.primitives cimport Row, Weights
from fastsgd._kernels.views cimport Matrix, Targets, prefetch, row_at


cdef enum:
    LINE = 64
    BATCH = 16
    ROW_AHEAD = 4
    PAGES_AHEAD = ROW_AHEAD + BATCH
    OFFSETS_AHEAD = PAGES_AHEAD + BATCH
    WEIGHTS_AHEAD = 2


cdef inline void prefetch_bytes(const void* start, int64_t count) noexcept nogil:
    cdef const char* line = <const char*>(<size_t>start & ~<size_t>(LINE - 1))
    while line < <const char*>start + count:
        prefetch(line)
        line += LINE


cdef inline void touch_pages(
    const Matrix* X, const Targets* y, const int32_t* upcoming
) noexcept nogil:
    """A prefetch waits for its page-table walk, but walks that start together overlap."""
    cdef int64_t i, k
    cdef Row row
    for k in range(BATCH):
        i = upcoming[OFFSETS_AHEAD + k]
        prefetch(X.offsets + i * X.offset_size)
        prefetch(X.offsets + (i + 1) * X.offset_size)
        if y.label_starts:
            prefetch(y.label_starts + i * y.index_size)
        else:
            prefetch(y.values + i)
        if y.weights:
            prefetch(y.weights + i)
        if y.offset:
            prefetch(y.offset + i)
        row = row_at(X, upcoming[PAGES_AHEAD + k])
        prefetch(row.columns)
        prefetch(row.values)


cdef inline void look_ahead(
    const Matrix* X, const Targets* y, Weights weights, const int32_t* upcoming, int64_t left
) noexcept nogil:
    """Call this after the row's dot product, whose own cache misses it would hold up."""
    if left <= ROW_AHEAD:
        return
    if left % BATCH == 0 and left >= OFFSETS_AHEAD + BATCH:
        touch_pages(X, y, upcoming)

    # Rules with state end a row with a masked load, which waits even for the line it ignores.
    cdef int64_t overhang = LINE - 4 if weights.slots > 1 and weights.outputs == 1 else 0
    cdef Row row = row_at(X, upcoming[ROW_AHEAD])
    if X.column_stride:
        prefetch_bytes(row.columns, row.length * sizeof(int32_t) + overhang)
    if X.value_stride:
        prefetch_bytes(row.values, row.length * X.item_size + overhang)


cdef inline void prefetch_weights(
    const Matrix* X, Weights weights, const int32_t* upcoming, int64_t left
) noexcept nogil:
    """Pays only where the weights in use do not fit the cache."""
    if left <= WEIGHTS_AHEAD:
        return
    prefetch_records(X, weights, row_at(X, upcoming[WEIGHTS_AHEAD]))


cdef inline void prefetch_records(const Matrix* X, Weights weights, Row row) noexcept nogil:
    cdef int64_t i, record = weights.slots * weights.stride * X.item_size
    if weights.outputs == 1 and record <= LINE:
        for i in range(row.length):
            prefetch(<const char*>weights.data + row.columns[i] * record)
    else:
        for i in range(row.length):
            prefetch_bytes(<const char*>weights.data + row.columns[i] * record, record)
