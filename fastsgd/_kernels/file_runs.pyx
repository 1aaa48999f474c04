"""Many short reads from one file, without taking the GIL for each."""

from libc.errno cimport errno
from libc.stdint cimport int32_t, int64_t, uint8_t
from posix.unistd cimport pread


def gather(int descriptor, const int64_t[:, ::1] runs, uint8_t[::1] out, int32_t shift):
    """Each run is a start in the file, a size and a place in `out`, all in bytes.

    `shift` is subtracted from each int32, while it is still in the processor's cache.
    Returns 0, an errno, or -1 if the file ends too soon.
    """
    cdef int64_t k, i, size, got
    cdef int32_t* words
    cdef int fault = 0
    with nogil:
        for k in range(runs.shape[0]):
            if not runs[k, 1]:  # Its place may be the end of `out`.
                continue
            size, words = runs[k, 1], <int32_t*>&out[runs[k, 2]]
            got = pread(descriptor, words, size, runs[k, 0])
            if got != size:
                fault = errno if got < 0 else -1
                break
            if shift:
                for i in range(size // 4):
                    words[i] -= shift
    return fault
