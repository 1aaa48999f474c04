"""Sections over a tree that is still in memory, with its arrays in place."""

from collections.abc import Collection, Mapping
from typing import cast

import numpy as np
from numpy.typing import DTypeLike

from fastsgd.core.arrays import LazyArray
from fastsgd.core.sparse_weights import SparseWeights, count_above, entries
from fastsgd.io._archive import FLOATS, Section, is_mostly_zeros, position_type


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

    def weights(
        self,
        name: str,
        shape: tuple[int, int],
        dtypes: Collection[str] = FLOATS,
        sparse: bool = False,
    ) -> np.ndarray | SparseWeights:
        return self.array(name, shape, dtypes)

    def zeros(self, shape: tuple[int, ...], dtype: DTypeLike) -> np.ndarray:
        return np.broadcast_to(np.zeros((), dtype), shape)

    def put(self, view: np.ndarray, array: np.ndarray) -> None:
        pass


class Unpickled(Section):
    """A pickle gives back whatever it was given, weights of NaN included."""

    def require(self, condition: object, name: str, rule: str) -> None:
        pass

    def array(self, name: str, *rules: object, **more: object) -> np.ndarray:
        array = cast(np.ndarray, self.raw(name))
        if isinstance(array, dict):
            return self._whole(name, *self._stored(name))
        # Earlier releases kept a SciPy matrix after `sparsify`.
        return (
            np.require(array, requirements=["C", "A"]) if isinstance(array, np.ndarray) else array
        )

    def weights(
        self,
        name: str,
        shape: tuple[int, int],
        dtypes: Collection[str] = FLOATS,
        sparse: bool = False,
    ) -> np.ndarray | SparseWeights:
        listed = isinstance(self.raw(name), dict)
        return super().weights(name, shape, dtypes, sparse) if listed else self.array(name)

    def _stored(
        self, name: str, *rules: object, **more: object
    ) -> tuple[tuple[int, ...], np.ndarray, np.ndarray]:
        shape, values, positions = map(self.section(name).raw, ("shape", "values", "positions"))
        return cast(tuple[int, ...], shape), np.asarray(values), np.asarray(positions)


def picklable(tree: object) -> object:
    """The tree with nothing of fastsgd's own in it. Weights that are mostly 0 are listed."""
    if isinstance(tree, Mapping):
        return {key: picklable(item) for key, item in tree.items()}
    if isinstance(tree, LazyArray):
        tree = tree.whole()
    if isinstance(tree, SparseWeights) or (
        isinstance(tree, np.ndarray) and tree.ndim > 1 and tree.dtype.kind == "f"
    ):
        if is_mostly_zeros(tree, used := count_above(tree)):
            return _listed(tree, used)
        return tree.toarray() if isinstance(tree, SparseWeights) else tree
    return tree.item() if isinstance(tree, np.generic) else tree


def _listed(array: np.ndarray | SparseWeights, used: int) -> dict[str, object]:
    positions, values, at = (
        np.empty(used, position_type(array.shape)),
        np.empty(used, array.dtype),
        0,
    )
    for places, some in entries(array):
        positions[at : at + len(some)], values[at : at + len(some)] = places, some
        at += len(some)
    return {"shape": array.shape, "values": values, "positions": positions}
