"""NumPy-style sections for docstrings, so that a shared parameter is described only once."""

import inspect
import re
import textwrap
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")
Entry = tuple[str, str]  # A type and a description.


def section(title: str, entries: Iterable[tuple[str, str, str]]) -> str:
    """Each entry is a name, a type and a description."""
    lines = [title, "-" * len(title)]
    for name, kind, description in entries:
        lines += [f"{name} : {kind}", *(f"    {line}" for line in textwrap.wrap(description, 84))]
    return "\n".join(lines) + "\n\n"


def parameters_section(described: Any, table: Mapping[str, Entry]) -> str:
    """For the parameters in a signature, with the defaults that it gives."""
    entries = []
    for name, each in inspect.signature(described).parameters.items():
        if name != "self":
            default = "" if each.default is each.empty else f", default={each.default!r}"
            stars = "**" if each.kind is each.VAR_KEYWORD else ""
            entries.append((stars + name, table[name][0] + default, table[name][1]))
    return section("Parameters", entries)


def insert(described: Any, sections: str) -> None:
    """Puts them before the docstring's first section. Under -OO there is no docstring."""
    if described.__doc__:
        text = inspect.cleandoc(described.__doc__) + "\n\n"
        first = re.search(r"^\w+\n-+$", text, re.MULTILINE)
        at = first.start() if first else len(text)
        described.__doc__ = (text[:at] + sections + text[at:]).rstrip() + "\n"


def with_parameters(table: Mapping[str, Entry]) -> Callable[[T], T]:
    def describe(function: T) -> T:
        insert(function, parameters_section(function, table))
        return function

    return describe
