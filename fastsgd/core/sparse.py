"""The names of `scipy.sparse`, which is imported only once one of them is used.

That import takes longer than NumPy's, and much work on a table never needs it.
"""

from importlib import import_module
from typing import Any, TypeAlias

# For a dataclass's field: Python 3.15 looks up a name in its annotation, which would import SciPy.
CSRArray: TypeAlias = Any


def __getattr__(name: str) -> Any:
    if name.startswith("_"):  # Python's own questions about this module.
        raise AttributeError(name)
    globals()[name] = found = getattr(import_module("scipy.sparse"), name)  # For the next use.
    return found
