"""The one bytearray operation that Python code cannot reach."""

from cpython.bytearray cimport PyByteArray_Resize


def resize_unfilled(bytearray buffer not None, Py_ssize_t size):
    """Resize in place. New bytes are left untouched, so they take no memory until written."""
    PyByteArray_Resize(buffer, size)
