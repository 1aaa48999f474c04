"""Builds weights that are stored column by column. See core/sparse_weights.py."""

from cython cimport floating
from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memmove
from libcpp.algorithm cimport sort
from libcpp.utility cimport pair
from libcpp.vector cimport vector

ctypedef fused offset:
    int32_t
    int64_t


def select(
    const floating[:, ::1] block, const int32_t[::1] columns, const int32_t[::1] outputs,
    floating threshold, int32_t[:, ::1] places, floating[::1] values,
):
    """Lists the column, output and value of each weight above the threshold, and counts them."""
    cdef int64_t i, k, count = 0
    cdef int32_t column
    with nogil:
        for i in range(columns.shape[0]):
            column = columns[i]
            for k in range(outputs.shape[0]):
                # Always written and seldom kept, which is quicker than a branch.
                places[count, 0], places[count, 1], values[count] = column, outputs[k], block[i, k]
                count += not fabs(block[i, k]) <= threshold
    return count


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


def count(const int32_t[:, ::1] places, offset[::1] counts):
    cdef int64_t i
    with nogil:
        for i in range(places.shape[0]):
            counts[places[i, 0]] += 1


def make_room(
    offset[::1] offsets, int32_t[::1] outputs, floating[::1] values, offset[::1] counts
):
    """Spreads the columns over the longer arrays. Each count becomes where its room starts."""
    cdef int64_t j, start, length, end = outputs.shape[0]
    with nogil:
        for j in reversed(range(counts.shape[0])):
            start = offsets[j]
            length = offsets[j + 1] - start
            offsets[j + 1] = end
            counts[j] = end - counts[j]
            end = counts[j] - length
            if length and end != start:
                memmove(&outputs[end], &outputs[start], length * sizeof(int32_t))
                memmove(&values[end], &values[start], length * sizeof(floating))


def place(
    const int32_t[:, ::1] places, const floating[::1] given, offset[::1] cursors,
    int32_t[::1] outputs, floating[::1] values,
):
    cdef int64_t i, at
    with nogil:
        for i in range(places.shape[0]):
            at = cursors[places[i, 0]]
            cursors[places[i, 0]] = at + 1
            outputs[at], values[at] = places[i, 1], given[i]


def sort_columns(const offset[::1] offsets, int32_t[::1] outputs, floating[::1] values):
    cdef vector[pair[int32_t, floating]] entries
    cdef int64_t j, at, start, stop, descents
    with nogil:
        for j in range(offsets.shape[0] - 1):
            start, stop, descents = offsets[j], offsets[j + 1], 0
            for at in range(start + 1, stop):
                descents += outputs[at] < outputs[at - 1]
            if descents:
                entries.resize(stop - start)
                for at in range(start, stop):
                    entries[at - start].first = outputs[at]
                    entries[at - start].second = values[at]
                sort(entries.begin(), entries.end())
                for at in range(start, stop):
                    outputs[at], values[at] = entries[at - start].first, entries[at - start].second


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
