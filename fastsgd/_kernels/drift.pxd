# Whether a stream has changed, from how the iterate and its mean do on rows that neither has seen.

from libc.math cimport sqrt


cdef struct Evidence:
    # Fading sums of the loss's derivative on the line from the mean to the iterate: at the mean, at
    # the iterate, and the square of one of them.
    double at_mean, at_iterate, scatter


cdef inline void weigh_in(
    Evidence* evidence, double at_mean, double at_iterate, double judged, double kept
) noexcept nogil:
    evidence.at_mean = kept * evidence.at_mean + at_mean
    evidence.at_iterate = kept * evidence.at_iterate + at_iterate
    evidence.scatter = kept * kept * evidence.scatter + judged * judged


cdef inline double best_blend(const Evidence* evidence) noexcept nogil:
    """Where on that line the loss is least: from 0 at the mean to 1 at the iterate.

    It stays near the mean for as long as chance could explain the derivative there.
    """
    if evidence.at_mean >= 0 or evidence.at_mean * evidence.at_mean <= 2 * evidence.scatter:
        return 0
    cdef double sure = evidence.at_mean - 2 * evidence.scatter / evidence.at_mean
    return sure / (evidence.at_mean - max(evidence.at_iterate, 0.0))


cdef inline double alarm(const Evidence* evidence, double place, double bar) noexcept nogil:
    """By how many standard deviations beyond the bar the loss falls there, up to as many again."""
    cdef double derivative = (1 - place) * evidence.at_mean + place * evidence.at_iterate
    if derivative >= 0 or derivative * derivative <= bar * bar * evidence.scatter:
        return 0
    return min(-derivative / sqrt(evidence.scatter + 1e-300) - bar, bar)
