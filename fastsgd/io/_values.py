"""Constructor parameters as JSON. What JSON lacks is an object with one key, its type."""

import sys
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from fastsgd.io._archive import Section

_MT_WORDS = 624
_DEEPEST = 8


def write_value(value: Any, name: str) -> object:
    if isinstance(value, str):
        return str.__str__(value)  # A plain one, also for a member of an enum.
    if value is None or isinstance(value, bool | np.bool_ | Integral):
        return value
    if isinstance(value, Real):
        return float(value) if np.isfinite(float(value)) else {"float": float(value)}
    if isinstance(value, list):
        return [write_value(item, name) for item in value]
    if isinstance(value, tuple):
        return {"tuple": write_value(list(value), name)}
    if isinstance(value, Mapping):
        return {"dict": write_value([list(pair) for pair in value.items()], name)}
    if isinstance(value, np.random.RandomState):
        state = value.get_state(legacy=False)
        if state["bit_generator"] == "MT19937":
            gauss = state["gauss"] if state["has_gauss"] else None
            words, position = state["state"]["key"], state["state"]["pos"]
            return {"mt19937": {"words": words, "position": position, "gauss": gauss}}
    elif np.asarray(value).dtype.kind in "biuf":
        return {"array": np.asarray(value, np.float64)}
    raise ValueError(f"A model file cannot hold {name}={value!r}. Replace it with set_params.")


def read_value(parent: Section, name: str, depth: int = _DEEPEST) -> Any:
    """What the user once passed in."""
    value = parent.raw(name)
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        parent.refuse(name, "fit a float")
    if not isinstance(value, list | dict):
        return value
    if not depth:
        parent.refuse(name, "not be nested so deeply")
    if isinstance(value, list):
        items = parent.items(name)
        return [read_value(items, k, depth - 1) for k in items.fields]
    tagged = parent.section(name)
    match list(value):
        case ["float"]:
            return tagged.number("float", finite=False)
        case ["array"]:
            return tagged.array("array", None, finite=False)
        case ["mt19937"]:
            return _read_random_state(tagged.section("mt19937"))
        case ["tuple" | "dict" as tag] if isinstance(value[tag], list):
            contents = read_value(tagged, tag, depth - 1)
            try:
                return tuple(contents) if tag == "tuple" else dict(contents)
            except (TypeError, ValueError):
                tagged.refuse(tag, "list pairs of a key and a value")
    parent.refuse(name, "be a value of a known type")


def _read_random_state(
    state: Section,
) -> "np.random.RandomState":  # Unquoted, it would import that.
    words = state.array("words", (_MT_WORDS,), ["uint32"])
    gauss = state.number("gauss") if state.has("gauss") else 0.0
    generator = np.random.RandomState(0)
    position = state.integer("position", 0, _MT_WORDS)
    generator.set_state(("MT19937", words, position, int(state.has("gauss")), gauss))
    return generator
