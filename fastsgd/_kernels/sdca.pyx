"""Stochastic dual coordinate ascent. A row's record is its slopes u, then its squared length.

`sums` is -[X 1]' (weight * u) / (l2 * total weight); soft-thresholded, it is the weights.
"""

import numpy as np

from libc.math cimport fabs, log
from libc.stdint cimport int32_t, int64_t

from fastsgd._kernels.affine cimport add_row, score_row, soft, value_at
from fastsgd._kernels.duals cimport (
    Form, form_of, leeway, log_link_curvature, log_link_score, peak
)
from fastsgd._kernels.lookahead cimport OFFSETS_AHEAD, look_ahead, prefetch_bytes
from fastsgd._kernels.losses cimport LOG_LOSS, Loss, evaluate, evaluate_row, logistic_parts
from fastsgd._kernels.primitives cimport Row, Weights
from fastsgd._kernels.views cimport (
    Matrix, Targets, address, row_at, targets_at, view_matrix, view_targets, weight_at
)


cdef struct Settings:
    double reach  # 1 / (l2 * total weight)
    double threshold  # l1 / l2
    double bias  # The squared value of the column that stands for the intercept.
    double relaxation  # Below 2: how far past the best step to go.
    double margin  # Rows with more leeway than this are dropped from the order.


cdef struct Tally:
    double loss, product  # The weighted loss is loss + log(product).
    double gap  # Roughly, the sum of the rows' duality gaps as they were met.
    double violations, violators  # The sum of the squared negative leeways, and their number.
    int64_t kept


cdef inline void shrunk_scores(
    const Matrix* X, Row row, const double* sums, int64_t outputs, double threshold, double* scores
) noexcept nogil:
    cdef int64_t at, k
    cdef double total
    if threshold == 0 and outputs == 1:
        scores[0] = X.ops.wide.dot(row, sums)
    elif threshold == 0:
        X.ops.wide.dots(row, sums, outputs, scores)
    else:
        for k in range(outputs):
            total = 0
            for at in range(row.length):
                total += value_at(X, row, at) * soft(sums[row.columns[at] * outputs + k], threshold)
            scores[k] = total


# The smooth steps move u toward the slope at the current score, as far as the conjugate's least
# curvature on the way allows. So the dual cannot fall, and no step needs a logarithm or a search.

cdef inline double logistic_step(
    double y, double p, double u, double q, double weight, double relaxation, Tally* tally
) noexcept nogil:
    cdef double slope, factor
    tally.loss += weight * logistic_parts(y, p, &slope, &factor)
    if weight == 1 and tally.product < 1e300:
        tally.product *= factor
    else:
        tally.loss += weight * log(factor) + log(tally.product)
        tally.product = 1
    cdef double a = fabs(u), b = fabs(slope)
    cdef double nearest = min(max(0.5, min(a, b)), max(a, b))
    cdef double h = nearest * (1 - nearest)
    tally.gap += weight * (a - b) * (a - b) / (2 * h + 1e-300)
    return u + (slope - u) * min(relaxation / (1 + q * h), 1.0)


cdef inline double log_link_step(
    const Loss* loss, double y, double p, double u, double q, double weight, Tally* tally
) noexcept nogil:
    cdef double slope, bend, h = log_link_curvature(loss.power, y, 0, u)
    p = min(max(p, -200.0), 200.0) if loss.power > 1 else min(p, 200.0)
    tally.loss += weight * evaluate(loss, y, p, &slope)
    if y and loss.power > 1:  # Only then does the curvature at u need the score there.
        log_link_score(loss.power, y, u, 0, &bend)
        h = 1 / bend
    h = max(h, log_link_curvature(loss.power, y, p, slope))  # It is convex: an end is highest.
    tally.gap += weight * (slope - u) * (slope - u) / (2 * h + 1e-300)
    return u + (slope - u) / (1 + q * h)


cdef inline void multinomial_step(
    const Loss* loss, const double* y, const double* p, const double* u, int64_t outputs, double q,
    double weight, double relaxation, Tally* tally, double* out,
) noexcept nogil:
    cdef double length = 0, bend = 1e-300, change
    cdef int64_t k
    tally.loss += weight * evaluate_row(loss, y, p, outputs, out)
    for k in range(outputs):
        change = out[k] - u[k]
        length += change * change
        bend += change * change / (max(out[k], u[k]) + (y[k] > 0) + 1e-16)
    tally.gap += weight * bend / 2
    cdef double share = min(relaxation * bend / (bend + q * length), 1.0)
    for k in range(outputs):
        out[k] = u[k] + (out[k] - u[k]) * share


def run(
    rows, targets, Loss loss, order_array, int64_t start, int64_t stop, records, sums_array,
    centers, Settings settings, Tally tally,
):
    """Step through order[start:stop], and move the rows worth another visit to the front."""
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef int64_t outputs = Y.outputs, count = len(order_array), at, i, k
    cdef int32_t* order = <int32_t*>address(order_array, True)
    cdef double* duals = <double*>address(records, True)
    cdef double* sums = <double*>address(sums_array, True)
    cdef const double* center = <const double*>address(centers)
    cdef Weights fetched
    fetched.slots, fetched.outputs = 1, outputs
    scratch = np.empty(3 * outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef double* p = y + outputs
    cdef double* new = y + 2 * outputs
    cdef double* u
    cdef double weight, q, room, slope, tightness = 1 / settings.relaxation
    cdef Form form = form_of(&loss)
    cdef Row row
    with nogil:
        for at in range(start, stop):
            i = order[at]
            row, weight, u = row_at(&X, i), weight_at(&Y, i), duals + i * (outputs + 1)
            if u[outputs] == 0:
                u[outputs] = X.ops.squares(row) + settings.bias + 1e-300
            q = u[outputs] * weight * settings.reach
            targets_at(&Y, i, y)
            shrunk_scores(&X, row, sums, outputs, settings.threshold, p)
            look_ahead(&X, &Y, fetched, order + at, count - at)
            if at + OFFSETS_AHEAD < count:
                prefetch_bytes(duals + order[at + OFFSETS_AHEAD] * (outputs + 1), 8 * outputs + 8)
            for k in range(outputs):
                p[k] += center[k] + settings.bias * sums[X.n_columns * outputs + k]

            room = 0
            if form.piecewise:
                q = (form.softness + q) * tightness + 1e-300
                new[0] = peak(&form, y[0], p[0] - y[0] + (q - form.softness) * u[0], 1 / q)
                room = leeway(&form, y[0], p[0], u[0])
                tally.violations += min(room, 0.0) * min(room, 0.0)
                tally.violators += room < 0
                if form.softness:
                    tally.loss += weight * evaluate(&loss, y[0], p[0], &slope)
                    tally.gap += weight * 0.5 * form.softness * (slope - u[0]) * (slope - u[0])
            elif loss.kind == LOG_LOSS:
                new[0] = logistic_step(y[0], p[0], u[0], q, weight, settings.relaxation, &tally)
            elif loss.power:
                new[0] = log_link_step(&loss, y[0], p[0], u[0], q, weight, &tally)
            else:
                multinomial_step(
                    &loss, y, p, u, outputs, q, weight, settings.relaxation, &tally, new
                )

            for k in range(outputs):
                p[k] = (u[k] - new[k]) * (weight * settings.reach)
                u[k] = new[k]
            add_row(&X, row, p, outputs, sums)
            order[tally.kept] = i
            tally.kept += room <= settings.margin
    return tally


def inspect(rows, targets, Loss loss, coefficients, records, leeways, int64_t start, int64_t stop):
    """The weighted loss of rows [start, stop). Fills in their leeways, unless that is None."""
    cdef Matrix X = view_matrix(rows)
    cdef Targets Y = view_targets(targets)
    cdef int64_t outputs = Y.outputs, i
    cdef const double* point = <const double*>address(coefficients)
    cdef const double* duals = <const double*>address(records)
    cdef double* room = <double*>address(leeways, True)
    scratch = np.empty(3 * outputs)
    cdef double* y = <double*>address(scratch, True)
    cdef double* p = y + outputs
    cdef double total = 0
    cdef Form form = form_of(&loss)
    with nogil:
        for i in range(start, stop):
            if weight_at(&Y, i) == 0:
                continue
            targets_at(&Y, i, y)
            score_row(&X, row_at(&X, i), point, outputs, p)
            total += weight_at(&Y, i) * evaluate_row(&loss, y, p, outputs, p + outputs)
            if room:
                room[i] = leeway(&form, y[0], p[0], duals[2 * i])
    return total
