"""Coordinate descent on a quadratic model of the loss, and the columns of X that it needs."""

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.affine cimport soft, value_at
from fastsgd._kernels.primitives cimport Row
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix


cdef struct Coordinate:
    double gradient  # At the model's centre, with the intercept at its best.
    double total  # The sum of h x.
    double curvature  # The sum of h x^2, about the mean.
    double low, high


cdef struct Model:
    double l1, l2
    double inverse_mass  # 1 / the sum of h, or 0 without an intercept.


def count_columns(rows, int64_t start, int64_t stop, counts_out):
    """Adds the stored values [start, stop) to the counts of their columns."""
    cdef Matrix X = view_matrix(rows)
    cdef int64_t* counts = <int64_t*>address(counts_out, True)
    cdef int64_t at
    with nogil:
        for at in range(start, stop):
            counts[X.columns[at]] += 1


def copy_columns(rows, int64_t start, int64_t stop, wanted_flags, next_places, columns):
    """Appends the wanted entries of rows [start, stop) to their columns."""
    cdef Matrix X = view_matrix(rows)
    cdef const char* wanted = <const char*>address(wanted_flags)
    cdef int64_t* places = <int64_t*>address(next_places, True)
    cdef int32_t* numbers = <int32_t*>address(columns.columns, True)
    cdef void* values = address(columns.values, True)
    cdef int64_t i, first, at, found, k, place
    cdef int64_t chosen[256]
    cdef Row row
    with nogil:
        for i in range(start, stop):
            row = row_at(&X, i)
            for first in range(0, row.length, 256):
                found = 0
                for at in range(first, min(first + 256, row.length)):  # No branch to mispredict.
                    chosen[found] = at
                    found += wanted[row.columns[at]]
                for k in range(found):
                    at = chosen[k]
                    place = places[row.columns[at]]
                    places[row.columns[at]] = place + 1
                    numbers[place] = i
                    if X.item_size == 4:
                        (<float*>values)[place] = (<const float*>row.values)[at]
                    else:
                        (<double*>values)[place] = (<const double*>row.values)[at]


def measure(columns, const int32_t[::1] working, int64_t start, int64_t stop, curvatures, out):
    """Sets `total`, and `curvature` about 0. Curvatures of None are all 1."""
    cdef Matrix X = view_matrix(columns)
    cdef const double* h = <const double*>address(curvatures)
    cdef Coordinate* coordinates = <Coordinate*>address(out, True)
    cdef int64_t k, at
    cdef double total, squares, x, weighted
    cdef Row column
    with nogil:
        for k in range(start, stop):
            column, total, squares = row_at(&X, working[k]), 0, 0
            for at in range(column.length):
                x = value_at(&X, column, at)
                weighted = x * h[column.columns[at]] if h else x
                total += weighted
                squares += weighted * x
            coordinates[k].total, coordinates[k].curvature = total, squares


def sweep(
    columns, const int32_t[::1] working, const int32_t[::1] order, curvatures, records, weights,
    changes, Model model, double progress,
):
    """`changes` is X (w - centre), then its h-weighted sum. Adds the gain, about, to `progress`."""
    cdef Matrix X = view_matrix(columns)
    cdef const double* h = <const double*>address(curvatures)
    cdef const Coordinate* coordinates = <const Coordinate*>address(records)
    cdef double* w = <double*>address(weights, True)
    cdef double* z = <double*>address(changes, True)
    cdef int64_t at, k
    cdef double gradient, new, step
    cdef Coordinate c
    cdef Row column
    with nogil:
        for at in range(order.shape[0]):
            k = order[at]
            column, c = row_at(&X, working[k]), coordinates[k]
            gradient = X.ops.wide.weighted_dot(column, z, h) if h else X.ops.wide.dot(column, z)
            gradient += c.gradient - c.total * z[X.n_columns] * model.inverse_mass
            new = soft(c.curvature * w[k] - gradient, model.l1) / (c.curvature + model.l2)
            new = min(max(new, c.low), c.high)
            if new != w[k]:
                step, w[k] = new - w[k], new
                X.ops.wide.add(column, step, z)
                z[X.n_columns] += step * c.total
                progress += 0.5 * (c.curvature + model.l2) * step * step
    return progress
