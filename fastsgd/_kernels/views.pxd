# C views of the arrays that Python owns. The callers in core/ and solvers/ vouch for their types.

from cpython.buffer cimport (
    PyBUF_C_CONTIGUOUS, PyBUF_STRIDES, PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
)
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.primitives cimport Primitives, Row, Weights


cdef extern from * nogil:
    """
    // GCC deletes a function that only prefetches, as having no effect. The empty asm keeps it.
    // Lines go to the second-level cache, which can wait for more of them than the first.
    #define PREFETCH(at) do { __builtin_prefetch(at, 0, 2); __asm__ volatile(""); } while (0)
    """
    void prefetch "PREFETCH"(const void*)


cdef struct Matrix:
    const Primitives* ops
    const char* offsets
    const int32_t* columns
    const char* values
    int64_t offset_size, item_size, n_columns, n_stored
    int64_t value_stride  # 0 where every value is 1: all rows then read one cached run of ones.
    int64_t column_stride  # 0 where every row is full: all then read the columns of the first.


cdef struct Targets:
    const double* values  # Numbers, signs, or with several outputs class numbers.
    const char* label_starts  # With `labels`, in place of values: multilabel data as a CSR pattern.
    const char* labels
    int64_t index_size
    const double* weights  # NULL when all are 1.
    int64_t outputs
    const double* offset  # What each row adds to its score, or NULL. Only with one output.


cdef inline void* address(object array, bint writable=False) except? NULL:
    cdef Py_buffer buffer
    if array is None:
        return NULL
    PyObject_GetBuffer(array, &buffer, PyBUF_C_CONTIGUOUS | (PyBUF_WRITABLE if writable else 0))
    cdef void* start = buffer.buf
    PyBuffer_Release(&buffer)
    return start


cdef inline Matrix view_matrix(object rows) except *:
    cdef bint one_hot = rows.ones is not None
    values = rows.ones if one_hot else rows.values
    return Matrix(
        <const Primitives*>PyCapsule_GetPointer(rows.primitives, NULL),
        <const char*>address(rows.offsets),
        <const int32_t*>address(rows.columns),
        <const char*>address(values),
        rows.offsets.itemsize, rows.values.itemsize, rows.n_columns, len(rows.values),
        0 if one_hot else values.itemsize,
        len(rows.columns) == len(rows.values),
    )


cdef inline Targets view_targets(object targets) except *:
    cdef Targets y = Targets(
        NULL, NULL, NULL, 0, <const double*>address(targets.weights), targets.outputs,
        <const double*>address(targets.offset),
    )
    if targets.multilabel:
        y.label_starts = <const char*>address(targets.values.indptr)
        y.labels = <const char*>address(targets.values.indices)
        y.index_size = targets.values.indices.itemsize
    else:
        y.values = <const double*>address(targets.values)
    return y


cdef inline Weights view_weights(object array, bint writable) except *:
    cdef Weights weights
    weights.data = address(array, writable)
    weights.slots, weights.outputs = array.shape[1:]
    weights.stride, weights.kept = weights.outputs, NULL
    return weights


cdef inline Weights view_learner_weights(object array) except *:
    """They may be the first outputs of a contiguous array that has room for more."""
    if array.flags.c_contiguous:
        return view_weights(array, True)
    cdef Py_buffer buffer
    PyObject_GetBuffer(array, &buffer, PyBUF_STRIDES | PyBUF_WRITABLE)
    cdef int64_t slots = buffer.shape[1], stride = buffer.strides[0] // (slots * buffer.itemsize)
    cdef Weights weights = Weights(buffer.buf, slots, buffer.shape[2], stride, NULL)
    PyBuffer_Release(&buffer)
    return weights


cdef inline int64_t index_at(const char* indices, int64_t size, int64_t i) noexcept nogil:
    if size == 4:
        return (<const int32_t*>indices)[i]
    return (<const int64_t*>indices)[i]


cdef inline int64_t offset_at(const Matrix* X, int64_t i) noexcept nogil:
    return index_at(X.offsets, X.offset_size, i)


cdef inline Row stored_between(const Matrix* X, int64_t start, int64_t stop) noexcept nogil:
    cdef Row row
    row.columns = X.columns + start * X.column_stride
    row.values = X.values + start * X.value_stride
    row.length = stop - start
    return row


cdef inline Row row_at(const Matrix* X, int64_t i) noexcept nogil:
    return stored_between(X, offset_at(X, i), offset_at(X, i + 1))


cdef inline double weight_at(const Targets* y, int64_t i) noexcept nogil:
    return y.weights[i] if y.weights else 1.0


cdef inline void add_offset(const Targets* y, int64_t i, double* scores) noexcept nogil:
    if y.offset:
        scores[0] += y.offset[i]


cdef inline void targets_at(const Targets* y, int64_t i, double* out) noexcept nogil:
    """One target for each output: a number, or the sign of membership in that class."""
    cdef int64_t k, size = y.index_size
    if y.outputs == 1:
        out[0] = y.values[i]
        return
    for k in range(y.outputs):
        out[k] = -1
    if y.values:
        out[<int64_t>y.values[i]] = 1
        return
    for k in range(index_at(y.label_starts, size, i), index_at(y.label_starts, size, i + 1)):
        out[index_at(y.labels, size, k)] = 1
