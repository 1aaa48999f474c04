# A shuffled epoch waits on memory, not on arithmetic. Each step asks for what later steps need:
# offsets and targets far ahead, then the row that they point to, then that row's weights.

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.primitives cimport Row, Weights
from fastsgd._kernels.views cimport Matrix, Targets, prefetch, row_at


cdef enum:
    LINE = 64
    OFFSETS_AHEAD = 12
    ROW_AHEAD = 4
    WEIGHTS_AHEAD = 1
    CACHED_WEIGHT_BYTES = 16 << 20  # Smaller weights stay in cache, and prefetching them only costs.


cdef inline void prefetch_bytes(const void* start, int64_t count) noexcept nogil:
    cdef const char* line = <const char*>(<size_t>start & ~<size_t>(LINE - 1))
    while line < <const char*>start + count:
        prefetch(line)
        line += LINE


cdef inline void look_ahead(
    const Matrix* X, const Targets* y, Weights weights, const int32_t* upcoming, int64_t left
) noexcept nogil:
    cdef int64_t i, record = weights.slots * weights.outputs * X.item_size
    cdef Row row
    if left <= OFFSETS_AHEAD:
        return
    i = upcoming[OFFSETS_AHEAD]
    prefetch(X.offsets + i * X.offset_size)
    prefetch(X.offsets + (i + 1) * X.offset_size)
    if y.flags:
        prefetch(y.flags + i * y.outputs)
    else:
        prefetch(y.values + i)
    if y.weights:
        prefetch(y.weights + i)

    row = row_at(X, upcoming[ROW_AHEAD])
    prefetch_bytes(row.columns, row.length * sizeof(int32_t))
    prefetch_bytes(row.values, row.length * X.item_size)

    if X.n_columns * record > CACHED_WEIGHT_BYTES:
        row = row_at(X, upcoming[WEIGHTS_AHEAD])
        for i in range(row.length):
            prefetch(<const char*>weights.data + row.columns[i] * record)
