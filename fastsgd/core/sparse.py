"""The names of `scipy.sparse`, which is imported only once one of them is used.

That import takes longer than NumPy's, and much work on a table never needs it.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):  # Python's own questions about this module.
        raise AttributeError(name)
    globals()[name] = found = getattr(import_module("scipy.sparse"), name)  # For the next use.
    return found
