"""Beam search down label trees."""

from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector

from fastsgd._kernels.primitives cimport Row, SparseWeights
from fastsgd._kernels.sparse_view cimport view_sparse_weights
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix

import numpy as np


cdef extern from "tree/beam.h" nogil:
    ctypedef struct Forest:
        SparseWeights weights
        const double* intercept
        const int32_t* labels
        const int64_t* widths
        const int32_t* listed
        const int32_t* directory
        int64_t n_trees, depth, n_parents
        bint logistic

    cdef cppclass BeamSearch:
        vector[int64_t] labels
        vector[double] scores
        void start(Forest, int64_t, int64_t, double)
        int64_t search(Row, int64_t) except +


def search(
    rows, int64_t start, int64_t stop, tree, weights, intercept, int64_t beam, int64_t k,
    double floor,
):
    """How many labels each row gets; and those labels, each row's best first, and their scores."""
    cdef Matrix X = view_matrix(rows)
    cdef Forest forest
    forest.weights = view_sparse_weights(weights)
    forest.intercept = <const double*>address(intercept)
    forest.labels = <const int32_t*>address(tree.labels)
    forest.widths = <const int64_t*>address(tree.widths)
    forest.n_trees, forest.depth = len(tree.labels), len(tree.widths) - 1
    forest.listed = <const int32_t*>address(weights.listed)
    forest.directory = <const int32_t*>address(weights.directory)
    forest.n_parents = weights.directory.shape[1] - 1
    forest.logistic = tree.logistic
    counts = np.empty(stop - start, np.int64)
    cdef int64_t* count = <int64_t*>address(counts, True)
    cdef BeamSearch found
    cdef int64_t i
    with nogil:
        found.start(forest, beam, k, floor)
        for i in range(start, stop):
            count[i - start] = found.search(row_at(&X, i), X.item_size)
    labels, scores = np.empty(found.labels.size(), np.int64), np.empty(found.labels.size())
    if found.labels.size():
        memcpy(address(labels, True), found.labels.data(), labels.nbytes)
        memcpy(address(scores, True), found.scores.data(), scores.nbytes)
    return counts, labels, scores


def fill_directory(
    const int32_t[::1] outputs, const int64_t[::1] starts, const int64_t[::1] stops,
    const int32_t[::1] first_children, int32_t[:, ::1] directory,
):
    cdef int64_t line, parent, at
    with nogil:
        for line in range(directory.shape[0]):
            at = starts[line]
            for parent in range(directory.shape[1]):
                while at < stops[line] and outputs[at] < first_children[parent]:
                    at += 1
                directory[line, parent] = at - starts[line]
