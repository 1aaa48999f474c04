"""Rows of a Gram matrix: the kernel's values between some rows and all of a basis."""

from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.primitives cimport (
    GRAM_EXP_DOT, GRAM_LINEAR, GRAM_POLY, GRAM_RBF, PANEL, Basis, GramPrimitives, Row
)
from fastsgd._kernels.tables cimport primitives_for
from fastsgd._kernels.views cimport Matrix, address, row_at, view_matrix

KINDS = {"rbf": GRAM_RBF, "poly": GRAM_POLY, "linear": GRAM_LINEAR, "exp_dot": GRAM_EXP_DOT}
PANEL_ROWS = PANEL


cdef enum:
    GROUP = 16  # Rows that are worked on together; no more than PANEL.


cdef Basis view_basis(basis) except *:
    kernel = basis.kernel
    return Basis(
        KINDS[kernel.name], kernel.degree, kernel.gamma, kernel.coef0,
        len(basis.squares), basis.n_columns,
        <const double*>address(basis.squares), <const double*>address(basis.values),
        <const int64_t*>address(basis.offsets), <const int32_t*>address(basis.members),
    )


def fill(basis, rows, chosen, out, slots=None, factors=None, totals=None):
    """Row chosen[r] goes to out[slots[r]], or out[r]. With factors, totals += factors @ those."""
    cdef Basis B = view_basis(basis)
    cdef Matrix X = view_matrix(rows)
    cdef const int64_t* numbers = <const int64_t*>address(chosen)
    cdef const int64_t* places = <const int64_t*>address(slots)
    cdef const double* weights = <const double*>address(factors)
    cdef double* sums = <double*>address(totals, True)
    cdef double* values = <double*>address(out, True)
    cdef int64_t count = len(chosen), first = 0, size, r
    cdef Row[GROUP] group
    cdef double* destinations[GROUP]
    with nogil:
        while first < count:
            size = min(count - first, <int64_t>GROUP)
            for r in range(size):
                group[r] = row_at(&X, numbers[first + r])
                destinations[r] = values + B.padded * (places[first + r] if places else first + r)
            X.ops.gram.fill(
                B, group, size, destinations, weights + first if weights else NULL, sums
            )
            first += size


def whiten(values, panels, out):
    """out = values @ an upper triangle, which is given as panels x padded x PANEL."""
    cdef const GramPrimitives* ops = &primitives_for(out.itemsize).gram
    cdef const double* left = <const double*>address(values)
    cdef const double* upper = <const double*>address(panels)
    cdef void* results = address(out, True)
    cdef int64_t count = len(out), width = out.shape[1], padded = panels.shape[1]
    with nogil:
        ops.whiten(left, count, padded, upper, width, results)


def combine(stored, slots, factors, totals):
    """totals += factors @ stored[slots]."""
    cdef const GramPrimitives* ops = &primitives_for(8).gram
    cdef const double* values = <const double*>address(stored)
    cdef const int64_t* places = <const int64_t*>address(slots)
    cdef const double* weights = <const double*>address(factors)
    cdef double* sums = <double*>address(totals, True)
    cdef int64_t padded = len(totals), count = len(slots), r
    with nogil:
        for r in range(count):
            ops.combine(values + padded * places[r], weights[r], padded, sums)
