"""Imports take most of a short command's time. These savings suit only a process of our own."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec, module_from_spec
from typing import Any


class _WithoutPandas:
    """scikit-learn and pyarrow import pandas if they can, and the command has no use for it."""

    @staticmethod
    def find_spec(name: str, *_: object) -> None:
        if name == "pandas":
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def _import_on_first_use(name: str) -> None:
    """importlib's LazyLoader would not do: a plain `import` of the module already wakes it."""
    spec = None if name in sys.modules else find_spec(name)
    if spec is None or spec.loader is None:
        return
    module, loader = module_from_spec(spec), spec.loader

    def wake(attribute: str) -> Any:
        del module.__getattr__
        module.__path__ = path
        loader.exec_module(module)
        return getattr(module, attribute)

    path = vars(module).pop("__path__")  # So that importing a part of it wakes it too.
    vars(module)["__getattr__"] = wake
    package, _, own_name = name.rpartition(".")
    sys.modules[name] = vars(sys.modules[package])[own_name] = module


@contextmanager
def importing_quickly(needs_pandas: bool) -> Iterator[None]:
    """Modules live to the end, so the garbage collector need never go through them."""
    if not needs_pandas:
        sys.meta_path.insert(0, _WithoutPandas)
    gc.disable()
    try:
        _import_on_first_use("scipy.stats")  # scikit-learn imports it, in half of all the time.
        yield
    finally:
        gc.freeze()
        gc.enable()
