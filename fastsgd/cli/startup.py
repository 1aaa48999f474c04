"""Imports take most of a short command's time. These savings suit only a process of our own."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


class _WithoutPandas:
    """scikit-learn and pyarrow import pandas if they can, and the command has no use for it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


@contextmanager
def importing_quickly(needs_pandas: bool) -> Iterator[None]:
    """Modules live to the end, so the garbage collector need never go through them."""
    if not needs_pandas:
        sys.meta_path.insert(0, _WithoutPandas)
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()
