"""Sections over a tree that is still in memory, with its arrays in place."""

from collections.abc import Collection, Mapping
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.arrays import LazyArray
from fastsgd.io._archive import Section


class Rehearsal(Section):
    """Checks a tree as `load` would check its file, but copies and allocates nothing."""

    def raw(self, name: str) -> object:
        value = super().raw(name)
        return value.item() if isinstance(value, np.generic) else value

    def array(
        self,
        name: str,
        shape: tuple[int | None, ...] | None,
        dtypes: Collection[str] = ("float64",),
        least: float | None = None,
        finite: bool = True,
    ) -> np.ndarray:
        array = cast(np.ndarray, self.raw(name))  # Or a lazy or sparse one, which stands in for it.
        self._check_array(name, array, array.shape, shape, dtypes, least, finite)
        return array

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.broadcast_to(np.zeros((), dtype), shape)

    def put(self, view: np.ndarray, array: np.ndarray) -> None:
        pass


class Unpickled(Section):
    """A pickle gives back whatever it was given, weights of NaN included."""

    def require(self, condition: object, name: str, rule: str) -> None:
        pass

    def array(self, name: str, *rules: object, **more: object) -> np.ndarray:
        array = cast(np.ndarray, self.raw(name))  # Or a sparse one.
        return (
            np.require(array, requirements=["C", "A"]) if isinstance(array, np.ndarray) else array
        )


def picklable(tree: object) -> object:
    """The tree with nothing of fastsgd's own in it."""
    if isinstance(tree, Mapping):
        return {key: picklable(item) for key, item in tree.items()}
    if isinstance(tree, LazyArray):
        return tree.whole()
    return tree.item() if isinstance(tree, np.generic) else tree
