"""Builds weights that are stored column by column. See core/sparse_weights.py."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove

ctypedef fused offset:
    int32_t
    int64_t


def compress(
    const floating[:, :] array, floating threshold, offset[::1] offsets, int32_t[::1] outputs,
    floating[::1] values,
):
    """The last two have room for one more than the weights above the threshold."""
    cdef int64_t j, k, count = 0, most = values.shape[0] - 1
    with nogil:
        for j in range(array.shape[0]):
            for k in range(array.shape[1]):
                outputs[count], values[count] = k, array[j, k]
                # Another thread may have edited the array since it was counted.
                count += (count < most) & (not fabs(array[j, k]) <= threshold)
            offsets[j + 1] = count


def expand(
    const offset[::1] offsets, const int32_t[::1] outputs, const floating[::1] values,
    floating[:, ::1] array,
):
    cdef int64_t j, at
    with nogil:
        for j in range(array.shape[0]):
            for at in range(offsets[j], offsets[j + 1]):
                array[j, outputs[at]] = values[at]


cdef inline int64_t padded(int64_t length, int64_t n_outputs) noexcept nogil:
    return n_outputs if 2 * length > n_outputs else length


def padded_size(const offset[::1] offsets, int64_t n_outputs):
    cdef int64_t j, size = 0
    with nogil:
        for j in range(offsets.shape[0] - 1):
            size += padded(offsets[j + 1] - offsets[j], n_outputs)
    return size


def pad(offset[::1] offsets, int32_t[::1] outputs, floating[::1] values, int64_t n_outputs):
    """Fills up the columns that are over half full, in arrays that have grown to `padded_size`."""
    cdef int64_t j, k, start, at, length, end = outputs.shape[0]
    with nogil:
        for j in reversed(range(offsets.shape[0] - 1)):
            start, at = offsets[j], offsets[j + 1]
            if at == end:
                break
            offsets[j + 1], length = end, padded(at - start, n_outputs)
            end -= length
            if length == n_outputs:
                for k in reversed(range(n_outputs)):
                    if at > start and outputs[at - 1] == k:
                        at -= 1
                        values[end + k] = values[at]
                    else:
                        values[end + k] = 0
                    outputs[end + k] = k
            elif length:
                memmove(&outputs[end], &outputs[start], length * sizeof(int32_t))
                memmove(&values[end], &values[start], length * sizeof(floating))
