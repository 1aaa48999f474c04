"""Merges the weights of nodes into one matrix that is stored column by column."""

from libc.stdint cimport int32_t, int64_t, uint16_t
from libc.string cimport memmove
from libcpp.vector cimport vector

from fastsgd._kernels.views cimport address, prefetch

import numpy as np


cdef extern from "tree/collecting.h" nogil:
    unsigned large_bits(const float*, int, float)
    int count_bits "__builtin_popcount"(unsigned)
    int lowest_bit "__builtin_ctz"(unsigned)


cdef struct Entry:
    int32_t column, output
    float value


cdef struct Run:
    const Entry* entries
    int64_t count


ENTRY = np.dtype([("column", np.int32), ("output", np.int32), ("value", np.float32)])


def select(
    const float[:, ::1] part, const int32_t[::1] columns, int32_t first_output, int n_outputs,
    float threshold,
):
    """The entries above the threshold. `part` has 4, 8 or 16 lanes for each column."""
    cdef vector[uint16_t] masks = vector[uint16_t](columns.shape[0])
    cdef vector[int32_t] used = vector[int32_t](columns.shape[0])
    cdef int64_t i, at, n_used = 0, count = 0
    cdef unsigned bits
    with nogil:
        for i in range(columns.shape[0]):
            bits = large_bits(&part[i, 0], part.shape[1], threshold) & ((1 << n_outputs) - 1)
            masks[n_used], used[n_used] = bits, i
            n_used += bits != 0
        for at in range(n_used):
            count += count_bits(masks[at])
    entries = np.empty(count, ENTRY)
    cdef Entry* entry = <Entry*>address(entries, True)
    with nogil:
        for at in range(n_used):
            bits, i = masks[at], used[at]
            while bits:
                entry.column, entry.output = columns[i], first_output + lowest_bit(bits)
                entry.value = part[i, lowest_bit(bits)]
                entry, bits = entry + 1, bits & (bits - 1)
    return entries


def merge(pieces, int64_t[::1] offsets, int32_t[::1] outputs, float[::1] values):
    """In place: the last two arrays have grown by the pieces' entries, whose outputs come last."""
    cdef vector[Run] runs
    cdef Run run
    for piece in pieces:
        runs.push_back(Run(<const Entry*>address(piece), len(piece)))
    cdef vector[int64_t] cursors = vector[int64_t](offsets.shape[0] - 1)
    cdef int64_t j, i, at, start, length, end = outputs.shape[0]
    cdef const Entry* entries
    with nogil:
        for run in runs:
            for i in range(run.count):
                cursors[run.entries[i].column] += 1
        for j in reversed(range(offsets.shape[0] - 1)):  # Each count becomes where its room starts.
            start = offsets[j]
            length = offsets[j + 1] - start
            offsets[j + 1] = end
            cursors[j] = end - cursors[j]
            end = cursors[j] - length
            if length and end != start:
                memmove(&outputs[end], &outputs[start], length * sizeof(int32_t))
                memmove(&values[end], &values[start], length * sizeof(float))
        for run in runs:
            entries = run.entries
            for i in range(run.count):
                at = cursors[entries[min(i + 16, run.count - 1)].column]
                prefetch(&outputs[at])
                prefetch(&values[at])
                at = cursors[entries[i].column]
                cursors[entries[i].column] = at + 1
                outputs[at], values[at] = entries[i].output, entries[i].value
